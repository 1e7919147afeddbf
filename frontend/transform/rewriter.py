"""`R.rewriter`: a rule whose pattern and replacement are both written as Relax functions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import dataflow, relay
from ...dialects.dataflow.blocks import dissolve_blocks
from ...dialects.relay.relations import bind_symbols, conflict, refine, substitute
from ...dialects.symbol_table import symbol_table
from ...dialects.symbolic import Expr, fresh_name
from ...dialects.text import error_at, verify
from ...passes.graph.dce import erase_dead_ops
from ...passes.patterns import DFPattern, Rule, RuleSet, is_expr, is_op, wildcard
from ...passes.patterns.equality import same_properties
from ...passes.patterns.graph import GraphPattern
from ...passes.patterns.matcher import Bindings
from ...passes.patterns.partition import unbound_symbols
from ...passes.patterns.subjects import LITERALS, edit_copy
from ...passes.patterns.type_tests import bound_sizes, implies
from ...passes.relay.sizes import substitute_sizes
from ...runtime.callers import caller_location, misuse, unexpected
from ...runtime.errors import TenloomError
from ..ir.equality import structural_equal
from ..ir.module import IRModule
from ..relax.function import Function
from ..script.module import ir_module
from .relax import Replacements, through_items

ProgramT = TypeVar("ProgramT", Function, IRModule)


class MalformedRewriter(TenloomError, KeyError, TypeError, ValueError):
    """A rewriter lacks a function, or the two do not fit. TVM raises one of the other three."""


class PatternMatchingRewriter:
    """Called on a function or a module, it gives a rewritten copy. `a | b` applies both."""

    def __init__(self, examples: Iterable[_Example]) -> None:
        self._examples = list(examples)

    @staticmethod
    def from_module(mod: IRModule) -> PatternMatchingRewriter:
        """The rewriter of a module with the functions `pattern` and `replacement`."""
        if not isinstance(mod, IRModule):
            raise unexpected(mod, "an IRModule")
        return PatternMatchingRewriter([_Example(mod.clone().op)])

    def __or__(self, other: PatternMatchingRewriter) -> PatternMatchingRewriter:
        if not isinstance(other, PatternMatchingRewriter):
            raise unexpected(other, "another rewriter")
        return PatternMatchingRewriter([*self._examples, *other._examples])

    def __call__(self, program: ProgramT) -> ProgramT:
        return edit_copy(program, lambda op, _: self._apply(op))

    def _apply(self, root: Operation) -> None:
        symbols = symbol_table(root) if isinstance(root, ModuleOp) else None
        taken = set(symbols or ())
        subroutines: dict[str, Operation] = {}
        rules = [it.rule(taken, subroutines) for it in self._examples if it.fits(symbols)]
        RuleSet(rules).apply(root)
        callers = [root]
        for caller in callers:
            for name in _symbols_used(caller, subroutines):
                if not isinstance(root, ModuleOp):
                    raise misuse(f"the replacement calls '{name}'", "rewrite the whole module")
                callers.append(subroutines.pop(name))
                root.body.block.add_op(callers[-1])
        verify(root)


def rewriter(definition: type | IRModule) -> PatternMatchingRewriter:
    """Turn a class with the Relax functions `pattern` and `replacement` into a rewriter.

    Its other functions and kernels join the module, as private ones, if the replacement is used.
    """
    module = definition if isinstance(definition, IRModule) else ir_module(definition)
    return PatternMatchingRewriter.from_module(module)


class _Example:
    """One pair of functions. The parameters match any value of their type."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._before, after = (_function(module, name) for name in ("pattern", "replacement"))
        self._sizes = _paired_sizes(self._before, after)
        self._nodes: dict[SSAValue, DFPattern] = {}
        for param in self._before.params:
            self._nodes[param] = wildcard().has_struct_info(param.type)
            self._nodes[param].may_alias = True
        result = self._before.returned
        self._is_tuple = isinstance(result.owner, relay.TupleOp)
        results = result.owner.fields if isinstance(result.owner, relay.TupleOp) else [result]
        if not results or not all(isinstance(it, OpResult) for it in results):
            raise error_at(self._before, "the pattern must compute each of its results")
        self._roots = list(map(self._node, results))
        _require_inputs_matched(self._before, after)

    def fits(self, symbols: Mapping[str, Operation] | None) -> bool:
        """Whether the functions that the pattern calls are the same among a program's `symbols`."""
        own, callers = symbol_table(self._module), list[Operation]([self._before])
        for caller in callers:
            for name in _symbols_used(caller, own):
                if symbols is None:
                    raise misuse(f"the pattern calls '{name}'", "rewrite the whole module")
                if name not in symbols or not _is_same_function(own[name], symbols[name]):
                    return False
                callers.append(own.pop(name))
        return True

    def _node(self, value: SSAValue) -> DFPattern:
        if value not in self._nodes:
            op = value.owner
            assert isinstance(op, Operation)
            if op.regions:
                raise misuse(f"a rewriter's pattern cannot hold a {op.name}")
            if isinstance(op, relay.ConstantOp):
                self._nodes[value] = is_expr(value)
            else:
                operands = map(self._node, op.operands)
                self._nodes[value] = is_op(op.name)(*operands, add_constraint=False)
        return self._nodes[value]

    def rule(self, taken: set[str], subroutines: dict[str, Operation]) -> Rule:
        """The rule. The functions that it may call join `subroutines`, under names not `taken`."""
        copies = symbol_table(self._module.clone())
        after, _ = copies.pop("replacement"), copies.pop("pattern")
        assert isinstance(after, dataflow.FuncOp)
        names: dict[str, str] = {}
        for name, function in copies.items():
            taken.add(names.setdefault(name, fresh_name(name, taken)))
            function.detach()
            function.properties["sym_name"] = StringAttr(names[name])
            function.properties["sym_visibility"] = StringAttr("private")
            subroutines[names[name]] = function
        for function in (after, *copies.values()):
            _rename_callees(function, names)
        substitute_sizes(after, self._sizes)
        pattern = GraphPattern(self._roots) if self._is_tuple else self._roots[0]
        return Rule("rewriter", pattern, lambda bindings: self._replace(after, bindings))

    def _replace(self, after: dataflow.FuncOp, bindings: Bindings) -> Replacements:
        sizes = bound_sizes(bindings)
        found = {value: bindings[node] for value, node in self._nodes.items() if node in bindings}
        olds = [bindings[root] for root in self._roots]
        if not all(isinstance(it, SSAValue) for it in found.values()):
            return None
        pairs = [(it.op, match.op) for it, match in found.items() if isinstance(it, OpResult)]
        if not all(_is_instance(match, op, sizes) for op, match in pairs):
            return None
        if _spans_an_effect([match for _, match in pairs]):
            return None
        new = _instantiate(after, [found.get(it) for it in self._before.params], sizes)
        return _fields_replaced(olds, new) if self._is_tuple else through_items({olds[0]: new})


def _function(module: ModuleOp, name: str) -> dataflow.FuncOp:
    function = symbol_table(module).get(name)
    if not isinstance(function, dataflow.FuncOp):
        message = f"a rewriter needs a Relax function called '{name}'"
        raise MalformedRewriter(message, caller_location())
    dissolve_blocks(function)
    erase_dead_ops(function.block)
    for op in list(function.block.ops)[:-1]:
        if all(result.first_use is None for result in op.results):
            message = f"a rewriter would leave out this {op.name}, as the result does not need it"
            raise error_at(op, message)
    return function


def _paired_sizes(before: dataflow.FuncOp, after: dataflow.FuncOp) -> dict[str, Expr]:
    """The pattern's name for each size of a replacement of the same signature."""
    ours, theirs = before.block.arg_types, after.block.arg_types
    sizes = bind_symbols(theirs, ours) if len(ours) == len(theirs) else {}
    if tuple(substitute(it, sizes) for it in theirs) != tuple(ours):
        message = "a rewriter's pattern and replacement must have the same signature"
        raise MalformedRewriter(message, caller_location())
    if conflict(before.result_type, substitute(after.result_type, sizes)):
        raise error_at(after, "the replacement must give the type that the pattern does")
    return sizes


def _require_inputs_matched(before: dataflow.FuncOp, after: dataflow.FuncOp) -> None:
    """Refuse an input or a size that no match gives. A size would be the program's of that name."""
    pairs = zip(before.params, after.params, strict=True)
    matched = [twin for param, twin in pairs if param.first_use is not None]
    params = zip(after.names, after.params, strict=True)
    missing = [name for name, it in params if it.first_use is not None and it not in matched]
    missing += unbound_symbols(list(after.block.walk()), matched)
    if missing:
        raise misuse(f"the replacement uses '{missing[0]}', which the pattern does not match")


def _is_same_function(example: Operation, found: Operation) -> bool:
    example, found = example.clone(), found.clone()
    for copy in (example, found):
        copy.properties.pop("sym_visibility", None)
    return structural_equal(example, found)


def _symbols_used(function: Operation, among: Collection[str]) -> list[str]:
    attrs = (attr for op in function.walk() for attr in op.properties.values())
    names = (it.root_reference.data for it in attrs if isinstance(it, SymbolRefAttr))
    return [name for name in dict.fromkeys(names) if name in among]


def _rename_callees(function: Operation, names: Mapping[str, str]) -> None:
    for op in function.walk():
        for key, attr in op.properties.items():
            if isinstance(attr, SymbolRefAttr) and attr.root_reference.data in names:
                op.properties[key] = SymbolRefAttr(names[attr.root_reference.data])


def _is_instance(found: Operation, example: Operation, sizes: Mapping[str, Expr]) -> bool:
    """Whether `found` has the attributes and the type that `example` has at these sizes."""
    wanted = example.clone_without_regions(clone_operands=False)
    substitute_sizes(wanted, sizes)
    if isinstance(found, relay.Operator) and isinstance(wanted, relay.Operator):
        return found.attrs == wanted.attrs
    return same_properties(found, wanted) and implies(found.result_types[0], wanted.result_types[0])


def _spans_an_effect(matched: Sequence[Operation]) -> bool:
    """Whether an op with effects, such as a print or a timer, stands among the matched ones."""
    ops = {op for op in matched if not isinstance(op, LITERALS)}
    scope = next((op.parent_op() for op in ops), None)
    while scope is not None and not isinstance(scope, relay.FunctionOp):
        scope = scope.parent_op()
    if scope is None or not scope.impure:
        return False
    waiting = len(ops)
    for op in scope.walk():
        if op in ops:
            waiting -= 1
        elif 0 < waiting < len(ops) and not op.regions and relay.has_effects(op):
            return True
    return False


def _instantiate(
    function: dataflow.FuncOp, args: Sequence[Any], sizes: Mapping[str, Expr]
) -> SSAValue:
    """The result of `function` as detached ops on `args`, which may be better typed."""
    copy = function.clone()
    substitute_sizes(copy, sizes)
    for param, arg in zip(copy.params, args, strict=True):
        if arg is not None:
            param.replace_all_uses_with(arg)
    *ops, end = copy.block.ops
    for op in ops:
        op.detach()
        if (infer := getattr(op, "inferred_type", None)) is not None:
            relay.retype(op.results[0], refine(infer(), op.results[0].type))
    result = end.operands[0]
    end.drop_all_references()
    return result


def _fields_replaced(olds: Sequence[OpResult], new: SSAValue) -> Replacements:
    """The fields of `new` for values that a function may or may not gather in a tuple."""
    users = {it: [use.operation for use in it.uses if use.operation.parent] for it in olds}
    block = olds[0].op.parent
    if block is None or any(old.op.parent is not block for old in olds):
        return None
    tuples = [op for op in users[olds[0]] if isinstance(op, relay.TupleOp)]
    tuples = [op for op in tuples if list(op.fields) == olds and op.parent is block]
    values = through_items({op.result: new for op in tuples}) or {}
    for old in sorted(olds, key=lambda it: block.get_operation_index(it.op)):
        if any(user not in tuples for user in users[old]):
            at = olds.index(old)
            if isinstance(new.owner, relay.TupleOp):
                values[old] = new.owner.fields[at]
            else:
                values[old] = relay.ItemOp(new, at).result
    return values
