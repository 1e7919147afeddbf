"""Inlining of functions that are not recursive."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay
from ...dialects.relay import ANY, FunctionOp
from ...dialects.relay.relations import bind_symbols, binders_of, claims_more, is_complete
from ...dialects.relay.types import is_anonymous
from ...dialects.symbolic import Expr, fresh_name, symbol
from .call_graph import components, functions_by_name, recursive_functions, references
from .function_flow import known_function
from .gather import MAX_NESTING
from .infer_types import infer_types
from .sizes import anonymous_symbols, substitute_sizes, symbols_bound_by

_KEPT_WHOLE = {"primitive", "composite", "codegen", "noinline"}
"""Function attributes, in any case, that say the function is a unit of its own."""


@dataclass(frozen=True)
class InlineFunctions(ModulePass):
    """Replace calls by the callee's body, if that is small or is private and called only once.

    A function is small if, with its own calls inlined, it has at most `max_ops` ops.
    """

    name = "inline-functions"

    max_ops: int = 64

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        calls = (it for function in relay.graph_functions(op) for it in function.walk())
        if any(isinstance(it, relay.CallOp | relay.ApplyOp) for it in calls):
            infer_types(op)
            _Inliner(op, self.max_ops).run()
            infer_types(op)


class _Inliner:
    def __init__(self, module: ModuleOp, max_ops: int) -> None:
        self._functions = functions_by_name(module)
        self._max_ops = max_ops
        self._callees = {name: references(it) for name, it in self._functions.items()}
        self._references = Counter(name for names in self._callees.values() for name in names)
        self._recursive = recursive_functions(self._functions)
        self._anonymous = anonymous_symbols(module)
        self._symbols = {name for op in module.walk() for name in symbols_bound_by(op)}
        groups = components(self._functions, self._callees.__getitem__)
        self._order = [name for group in groups for name in group]
        self._sizes: dict[str, int] = {}
        for name in self._order:
            self._sizes[name] = self._size(self._functions[name])

    def _size(self, function: Operation) -> int:
        calls = [op.callee_name for op in function.walk() if isinstance(op, relay.CallOp)]
        inlined = (self._sizes[name] for name in calls if name not in self._recursive)
        return sum(1 for _ in function.walk()) + sum(inlined)

    def run(self) -> None:
        """Callers come first, so that no op is moved more than once."""
        for name in reversed(self._order):
            function = self._functions[name]
            pending = _calls_in([function]) if function.parent is not None else []
            while pending:
                call = pending.pop()
                callee = self._callee(call) if function.is_ancestor(call) else None
                if callee is not None and _can_inline(call, callee):
                    pending += _calls_in(self._inline(call, callee))

    def _callee(self, call: relay.CallOp | relay.ApplyOp) -> FunctionOp | None:
        """The function that `call` runs, if inlining it is worth while."""
        if isinstance(call, relay.ApplyOp):
            local = known_function(call.function)
            if not isinstance(local, relay.FnOp) or local.itself is not None:
                return None
            # A symbol that it seems to bind may be one of the scope around it.
            binds_sizes = any(map(symbols_bound_by, local.walk()))
            return None if binds_sizes or self._size(local) > self._max_ops else local
        name = call.callee_name
        is_cheap = self._sizes[name] <= self._max_ops or self._is_last_use(name)
        return self._functions[name] if is_cheap and name not in self._recursive else None

    def _is_last_use(self, name: str) -> bool:
        return self._references[name] == 1 and self._functions[name].is_private

    def _inline(self, call: relay.CallOp | relay.ApplyOp, callee: FunctionOp) -> list[Operation]:
        copy = callee.clone()
        substitute_sizes(copy, self._sizes_at(call, callee))
        here = InsertPoint.before(call)
        pairs = list(zip(copy.params, call.args, strict=True))
        for param, arg in sorted(pairs, key=lambda pair: not binders_of(pair[0].type)):
            param.replace_all_uses_with(_checked(arg, param.type, call))
        if isinstance(call.parent_op(), dataflow.BlockOp) or _in_relay(call):
            for block in [op for op in copy.walk() if isinstance(op, dataflow.BlockOp)]:
                block.dissolve()
        *ops, end = copy.block.ops
        for op in ops:
            op.detach()
        Rewriter.insert_op(ops, here)
        result = _checked(end.operands[0], copy.result_type, call)
        copy.erase(safe_erase=False)
        function = call.operands[0] if isinstance(call, relay.ApplyOp) else None
        self._references.update(references(callee))
        Rewriter.replace_op(call, [], [result])
        self._release(callee, function)
        return ops

    def _release(self, callee: FunctionOp, value: SSAValue | None) -> None:
        """Erase a private or local function once nothing refers to it."""
        while value is not None and value.first_use is None and isinstance(value.owner, Operation):
            op = value.owner
            value = op.value if isinstance(op, relay.LetOp) else None
            self._references.subtract(references(op))
            Rewriter.erase_op(op)
        if isinstance(callee, relay.GlobalFunctionOp):
            if self._is_last_use(callee.sym_name.data):
                self._references.subtract(references(callee))
                Rewriter.erase_op(callee)
            self._references[callee.sym_name.data] -= 1

    def _sizes_at(self, call: relay.CallOp | relay.ApplyOp, callee: FunctionOp) -> dict[str, Expr]:
        """What each symbol of `callee` becomes: the size of an argument, or a new symbol."""
        given = bind_symbols([it.type for it in callee.params], [it.type for it in call.args])
        sizes: dict[str, Expr] = {}
        for name in sorted({name for op in callee.walk() for name in symbols_bound_by(op)}):
            size = given.get(name, ANY)
            # Only an anonymous size may broadcast by turning out to be 1, so it must stay one.
            is_kept = is_anonymous(symbol(name)) and size.symbols and not is_anonymous(size)
            sizes[name] = self._fresh(name) if size == ANY or is_kept else size
        return sizes

    def _fresh(self, name: str) -> Expr:
        if is_anonymous(symbol(name)):
            return next(self._anonymous)
        name = fresh_name(f"{name}_{len(self._symbols)}", self._symbols)
        self._symbols.add(name)
        return symbol(name)


def _calls_in(ops: list[Operation]) -> list[relay.CallOp | relay.ApplyOp]:
    return [it for op in ops for it in op.walk() if isinstance(it, relay.CallOp | relay.ApplyOp)]


def _can_inline(call: Operation, callee: FunctionOp) -> bool:
    if not _KEPT_WHOLE.isdisjoint(key.lower() for key in callee.attributes):
        return False
    has_branches = any(isinstance(op, relay.IfOp) for op in callee.walk())
    if isinstance(call.parent_op(), dataflow.BlockOp) and has_branches:
        return False
    nesting = _depth(call) + max(map(_depth, callee.walk())) - _depth(callee)
    return nesting < MAX_NESTING and all(is_complete(param.type) for param in callee.params)


def _depth(op: Operation) -> int:
    parent = op.parent_op()
    return 0 if parent is None else 1 + _depth(parent)


def _in_relay(op: Operation | None) -> bool:
    return op is not None and (isinstance(op, relay.FuncOp) or _in_relay(op.parent_op()))


def _checked(value: SSAValue, type_: Attribute, call: Operation) -> SSAValue:
    """`value`, through a `match_cast` if `type_` claims more than is known of it."""
    if not claims_more(type_, value.type):
        return value
    cast = dataflow.MatchCastOp(value, type_)
    cast.location = call.location
    Rewriter.insert_op(cast, InsertPoint.before(call))
    return cast.result
