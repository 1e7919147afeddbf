"""Type inference over a whole module.

Types flow forwards, from `main` through each call in the order of evaluation. The result of a
recursive call is unknown at first, and an `if` takes the type of its other branch. Such a module is
inferred again until nothing changes, a dimension that keeps changing being widened to `?`.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import FunctionType, ModuleOp, TupleType
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay
from ...dialects.relay import ANY, UNKNOWN, FunctionOp, describe, relations, retype
from ...dialects.relay.calls import call_type
from ...dialects.relay.relations import conflict, forget_symbols, is_complete, map_dims, refine
from ...dialects.relay.types import is_anonymous
from ...dialects.symbolic import Expr
from ...dialects.text import error_at, inherit_location, located, location_of
from ...runtime.errors import TenloomError
from .call_graph import functions_by_name
from .function_flow import MAX_TUPLE_DEPTH, apply_targets, known_function
from .sizes import anonymous_symbols, symbols_bound_by, symbols_used_by
from .trampoline import Task, run
from .weights import implied_types

_SELF_TYPED = (
    relay.Operator,
    relay.TupleOp,
    relay.ItemOp,
    relay.LetOp,
    dataflow.ShapeOfOp,
    dataflow.ToShapeOp,
)


class InferTypes(ModulePass):
    """Infer the type of every value, specialising each untyped function by its first call.

    A weight without a shape gets the one that its layer's data, `units` or `channels` imply.
    """

    name = "infer-types"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        infer_types(op)


def infer_types(module: ModuleOp) -> None:
    """Infer in place. What depends on an untyped function that is never called stays unknown."""
    inference = _Inference(module)
    inference.settle()
    if inference.saw_unnamed_size:
        inference.names_sizes = True
        inference.settle()


@dataclass
class _Scope:
    symbols: set[str] = field(default_factory=set)
    named: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """For a value with a `?`, the `match_cast` that gives it a name."""

    def nested(self) -> _Scope:
        return _Scope(set(self.symbols), dict(self.named))


class _Inference:
    def __init__(self, module: ModuleOp) -> None:
        self.names_sizes = False
        self.saw_unnamed_size = False
        self._functions = functions_by_name(module)
        self._targets = apply_targets(module)
        self._fresh = anonymous_symbols(module)
        self._declared: dict[FunctionOp, Attribute] = {}
        self._inferred: dict[FunctionOp, Attribute] = {}
        self._first_calls: dict[FunctionOp, Operation] = {}
        self._closures: dict[FunctionOp, _Scope] = {}
        self._started: set[FunctionOp] = set()
        self._finished: set[FunctionOp] = set()
        self._changed = self._is_provisional = False

    def settle(self) -> None:
        def precedence(function: relay.GlobalFunctionOp) -> tuple[bool, bool]:
            return not _has_typed_params(function), function.sym_name.data != "main"

        roots = sorted(self._functions.values(), key=precedence)
        while True:
            self._started, self._finished = set(), set()
            self._changed = self._is_provisional = False
            for function in roots:
                run(self._function(function))
            while uncalled := [it for it in self._closures if it not in self._started]:
                for function in uncalled:
                    run(self._function(function))
            if not (self._changed and self._is_provisional):
                return

    def _set(self, value: SSAValue, type_: Attribute) -> None:
        if type_ not in (value.type, UNKNOWN):
            self._changed = True
            retype(value, type_)

    def _name_sizes(self, type_: Attribute) -> Attribute:
        if isinstance(type_, FunctionType):
            return type_
        if relations.is_compound(type_):
            return relations.with_parts(type_, map(self._name_sizes, relations.parts(type_)))
        return map_dims(type_, lambda dim: next(self._fresh) if dim == ANY else dim)

    def _function(self, function: FunctionOp) -> Task[None]:
        is_unreached = isinstance(function, relay.FnOp) and function not in self._closures
        if function in self._started or is_unreached:
            self._is_provisional |= function not in self._finished
            return
        self._started.add(function)
        for param in function.params:
            self._set(param, self._name_sizes(_as_cast(param)))
        scope = _Scope(self._closures.get(function, _Scope()).symbols | symbols_bound_by(function))
        visible = frozenset(scope.symbols)
        with located(function):
            _check_symbols(function, scope)
        stated = forget_symbols(function.result_type, visible.__contains__)
        declared = self._declared.setdefault(function, stated)
        yield from self._block(function.block, scope)
        self._conclude(function, declared, visible)
        self._finished.add(function)

    def _conclude(self, function: FunctionOp, declared: Attribute, visible: frozenset[str]) -> None:
        returned = function.returned.type
        if conflict(declared, returned):
            message = (
                f"the function must return {describe(declared)}, but returns {describe(returned)}"
            )
            raise error_at(function.block.last_op, message)
        inferred = forget_symbols(returned, visible.__contains__)
        inferred = _merge(self._inferred.get(function, UNKNOWN), inferred)
        if _depth(inferred) > MAX_TUPLE_DEPTH:
            raise error_at(function, "the type of this function's result contains itself")
        self._inferred[function] = inferred
        self._changed |= refine(declared, inferred) != function.result_type
        function.set_result_type(refine(declared, inferred))

    def _block(self, block: Block, scope: _Scope) -> Task[None]:
        for op in list(block.ops):
            try:
                if op.regions or isinstance(op, relay.CallOp | relay.ApplyOp):
                    yield from self._compound(op, scope)
                else:
                    self._simple(op, scope)
            except TenloomError as error:
                if error.location is None:
                    error.location = location_of(op)
                    error.notes += self._specialisation_notes(op)
                raise

    def _specialisation_notes(self, op: Operation | None) -> list[str]:
        while op is not None and not isinstance(op, FunctionOp):
            op = op.parent_op()
        where = None if op is None else location_of(self._first_calls.get(op))
        if where is None:
            return []
        return [f"the function's parameters got their types from the call at {where}"]

    def _simple(self, op: Operation, scope: _Scope) -> None:
        if isinstance(op, relay.Operator):
            _spread_tuple(op)
            for weight, type_ in implied_types(op):
                if not conflict(weight.type, type_):
                    self._is_provisional = True  # An earlier op may have used it too.
                    self._set(weight, type_)
        if isinstance(op, relay.Operator | dataflow.ShapeOfOp):
            self._name_operands(op, scope)
        if isinstance(op, _SELF_TYPED):
            self._set(op.results[0], op.inferred_type())
        elif isinstance(op, relay.GlobalOp):
            self._is_provisional = True
            self._set(op.result, self._functions[op.symbol_name].function_type)
        elif isinstance(op, dataflow.MatchCastOp):
            if conflict(op.result.type, op.value.type):
                types = describe(op.value.type), describe(op.result.type)
                raise TenloomError(f"{types[0]} can never match {types[1]}")
            if not is_complete(op.result.type):
                self._set(op.result, refine(op.result.type, op.value.type))
        elif isinstance(op, dataflow.CallPackedOp):
            self._set(op.result, _as_cast(op.result))
        scope.symbols |= symbols_bound_by(op)
        _check_symbols(op, scope)

    def _name_operands(self, op: Operation, scope: _Scope) -> None:
        for index, operand in enumerate(op.operands):
            if ANY not in (relay.tensor_parts(operand.type)[0] or ()):
                continue
            self.saw_unnamed_size = True
            if self.names_sizes and operand not in scope.named:
                cast = dataflow.MatchCastOp(operand, self._name_sizes(operand.type))
                cast.location = op.location
                Rewriter.insert_op(cast, InsertPoint.before(op))
                scope.named[operand] = cast.result
                scope.symbols |= symbols_bound_by(cast)
            op.operands[index] = scope.named.get(operand, operand)

    def _compound(self, op: Operation, scope: _Scope) -> Task[None]:
        match op:
            case relay.CallOp():
                callee = self._functions[op.callee_name]
                self._set(op.result, (yield from self._call(op, callee, str(op.callee))))
            case relay.ApplyOp():
                yield from self._apply(op)
            case relay.IfOp():
                yield from self._if(op, scope)
            case relay.FnOp():
                self._is_provisional = True
                self._closures[op] = _Scope(set(scope.symbols))
                if _has_typed_params(op):
                    yield self._function(op)
            case dataflow.BlockOp():
                yield from self._block(op.block, _Scope(scope.symbols, dict(scope.named)))
                for result, output in zip(op.results, op.output.values, strict=True):
                    self._set(result, output.type)

    def _if(self, op: relay.IfOp, scope: _Scope) -> Task[None]:
        for region in op.regions:
            yield self._block(region.block, scope.nested())
        op.check_types()
        then, otherwise = (value.type for value in op.yielded)
        if op.result.type == UNKNOWN and conflict(then, otherwise) and not _allows_any(op):
            message = f"the branches of an if give {describe(then)} and {describe(otherwise)}"
            raise TenloomError(message, notes=["to allow that, declare a result with a `?` size"])
        self._set(op.result, forget_symbols(_merge(then, otherwise), scope.symbols.__contains__))

    def _apply(self, op: relay.ApplyOp) -> Task[None]:
        results: list[Attribute] = []
        for target in self._targets.get(op, ()):
            if isinstance(target, dataflow.ExternOp):
                results.append(_as_cast(op.result))
            else:
                results.append((yield from self._call(op, target, "the function")))
        if op not in self._targets:
            stated = call_type("the function", op.function.type, [arg.type for arg in op.args])
            results.append(forget_symbols(stated, lambda _: False))
        for result in results[1:]:
            if not relations.same_layout(results[0], result):
                types = f"{describe(results[0])} or {describe(result)}"
                raise TenloomError(f"the function that is called may return {types}")
        self._set(op.result, functools.reduce(_merge, results))

    def _call(
        self, call: relay.CallOp | relay.ApplyOp, callee: FunctionOp, name: str
    ) -> Task[Attribute]:
        args = [arg.type for arg in call.args]
        if callee.impure and not call.impure:
            raise TenloomError(f"{name} is impure, so its call must be marked as impure")
        try:
            call_type(name, callee.function_type, args)
        except TenloomError as error:
            error.notes += self._specialisation_notes(callee)
            raise
        self._specialise(callee, call)
        yield self._function(callee)
        result = callee.result_type
        if _has_travelled(callee, call):
            result = forget_symbols(result, symbols_bound_by(callee).__contains__)
        signature = relay.function_type((param.type for param in callee.params), result)
        return call_type(name, signature, [arg.type for arg in call.args])

    def _specialise(self, callee: FunctionOp, call: relay.CallOp | relay.ApplyOp) -> None:
        own_sizes: dict[Expr, Expr] = {}

        def own(dim: Expr) -> Expr:
            if dim.constant is not None or dim == ANY:
                return dim
            is_free = dim.name and dim.name not in taken and not is_anonymous(dim)
            if dim not in own_sizes:
                own_sizes[dim] = dim if is_free else next(self._fresh)
            return own_sizes[dim]

        if _has_typed_params(callee):
            return
        taken = set().union(*map(symbols_bound_by, callee.walk()))
        if _has_travelled(callee, call):
            taken = taken.union(*(relations.symbols_of(arg.type) for arg in call.args))
        self._first_calls.setdefault(callee, call)
        self._is_provisional |= callee in self._started
        for param, arg in zip(callee.params, list(call.args), strict=True):
            if not is_complete(param.type):
                if _depth(arg.type) > MAX_TUPLE_DEPTH:
                    raise TenloomError("the type of an argument of this call contains itself")
                self._set(param, refine(param.type, map_dims(arg.type, own)))


def _has_travelled(callee: FunctionOp, call: relay.CallOp | relay.ApplyOp) -> bool:
    """Whether a closure may be called where the symbols of its own scope mean something else."""
    is_closure = isinstance(callee, relay.FnOp) and isinstance(call, relay.ApplyOp)
    return is_closure and known_function(call.operands[0]) is not callee


def _spread_tuple(op: relay.Operator) -> None:
    """A variadic operand may be given as one value that only now turns out to be a tuple."""
    if op.is_variadic and op.operands and isinstance((last := op.operands[-1]).type, TupleType):
        items = [relay.ItemOp(last, index) for index in range(len(last.type.types))]
        inherit_location(op, *items)
        Rewriter.insert_op(items, InsertPoint.before(op))
        op.operands = [*op.operands[:-1], *(item.result for item in items)]
        op.verify_()


def _has_typed_params(function: FunctionOp) -> bool:
    return all(is_complete(param.type) for param in function.params)


def _as_cast(value: SSAValue) -> Attribute:
    """The type of a value from outside, with an unknown rank or dtype taken from its cast."""
    type_ = value.type
    if is_complete(type_):
        return type_
    for use in value.uses:
        user, parent = use.operation, use.operation.parent_op()
        if isinstance(user, dataflow.MatchCastOp):
            wanted = user.result.type
        elif isinstance(parent, FunctionOp) and isinstance(user, relay.ReturnOp):
            wanted = parent.result_type
        else:
            continue
        if not conflict(type_, wanted):
            type_ = refine(type_, map_dims(wanted, lambda _: ANY))
    return type_


def _allows_any(op: Operation | None) -> bool:
    """Relay wants branches of one shape, unless a declared result says otherwise."""
    while op is not None and not isinstance(op, dataflow.FuncOp):
        if isinstance(op, FunctionOp) and ANY in relations.dims_of(op.result_type):
            return True
        op = op.parent_op()
    return op is not None


def _check_symbols(op: Operation, scope: _Scope) -> None:
    if unbound := symbols_used_by(op) - scope.symbols:
        note = "a size must be a whole dimension of a parameter, or be bound by a match_cast"
        raise TenloomError(f"the size '{min(unbound)}' has no value here", notes=[note])


def _merge(left: Attribute, right: Attribute) -> Attribute:
    """The join of two types, in which what is unknown is taken to be unknown only so far."""
    if UNKNOWN in (left, right):
        return right if left == UNKNOWN else left
    if relations.is_compound(left) and relations.same_layout(left, right):
        return relations.with_parts(
            left, map(_merge, relations.parts(left), relations.parts(right))
        )
    return relations.join(left, right)


def _depth(type_: Attribute) -> int:
    return 1 + max(map(_depth, relations.parts(type_)), default=0)
