"""Verification in linear time, with errors that point at the source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation
from xdsl.irdl import IRDLOperation, OpDef, traits_def
from xdsl.traits import IsTerminator, NoTerminator, SymbolTable
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from ...runtime.errors import TenloomError
from ..locations import error_at, location_of
from .dominance import check_dominance

Symbols = Mapping[str, Operation]

_VISIBILITIES = ("public", "private", "nested")
_CALLS = {"func.call": "func.func", "llvm.call": "llvm.func"}
"""xDSL verifies these by searching the module for the callee, which takes quadratic time."""


def verify(op: Operation) -> None:
    """Check `op` and all inside it: each op's own rules, dominance, isolation and symbols.

    An op that refers to symbols checks them in a method `verify_symbol_uses(symbols)`. It is given
    the enclosing module's table, and is called once every op in that module has been verified.
    """
    check_dominance(op)
    _verify_op(op, [])


def _verify_op(op: Operation, symbol_users: list[Operation]) -> None:
    if op.regions and op.has_trait(SymbolTable, value_if_unregistered=False):
        symbols = _symbol_table(op)
        users: list[Operation] = []
        _verify_regions(op, users)
        for user in users:
            _run_verifier(user, symbols)
    else:
        _verify_regions(op, symbol_users)
    _run_verifier(op, None)
    if op.name in _CALLS or hasattr(op, "verify_symbol_uses"):
        symbol_users.append(op)


def _verify_regions(op: Operation, symbol_users: list[Operation]) -> None:
    for region in op.regions:
        for block in region.blocks:
            for child in block.ops:
                _verify_op(child, symbol_users)
            _check_terminator(op, block)


def _run_verifier(op: Operation, symbols: Symbols | None) -> None:
    """Run the op's own verifier or, given a table, its check of the symbols that it uses."""
    try:
        if op.name in _CALLS:
            _check_call(op, symbols)
        elif symbols is None:
            op.verify_()
        else:
            op.verify_symbol_uses(symbols)  # pyright: ignore[reportAttributeAccessIssue]
    except TenloomError as error:
        error.location = error.location or location_of(op)
        raise
    except DiagnosticException as error:
        message = " ".join(str(error).split("\n"))
        raise error_at(op, message if op.name in message else f"{op.name}: {message}") from error
    except Exception as error:
        # Many of xDSL's verifiers take the op's shape for granted, and some raise a bare Exception.
        raise error_at(op, f"malformed '{op.name}'", *filter(None, [str(error)])) from error


def _check_terminator(parent: Operation, block: Block) -> None:
    for op in block.ops:
        if op.successors and op is not block.last_op:
            raise error_at(op, f"'{op.name}' must be the last op of its block")
        if any(successor.parent is not block.parent for successor in op.successors):
            raise error_at(op, f"'{op.name}' branches to a block of another region")
    is_only_block = block.prev_block is None and block.next_block is None
    if is_only_block and parent.has_trait(NoTerminator):
        return
    if block.last_op is None or not block.last_op.has_trait(IsTerminator):
        raise error_at(block.last_op or parent, f"a block of '{parent.name}' has no terminator")


def _symbol_table(table: Operation) -> Symbols:
    symbols: dict[str, Operation] = {}
    for op in (op for block in table.regions[0].blocks for op in block.ops):
        name, visibility = op.get_attr_or_prop("sym_name"), op.get_attr_or_prop("sym_visibility")
        if isinstance(visibility, StringAttr) and visibility.data not in _VISIBILITIES:
            raise error_at(op, f"a symbol is public, private or nested, not {visibility}")
        if isinstance(name, StringAttr) and (first := symbols.setdefault(name.data, op)) is not op:
            where = location_of(first)
            notes = [f"it was first defined at {where}"] if where else []
            raise error_at(op, f"redefinition of '@{name.data}'", *notes)
    return symbols


@cache
def _definition_without_traits(op_class: type[IRDLOperation]) -> OpDef:
    return replace(op_class.get_irdl_definition(), traits=traits_def())


def _check_call(call: Operation, symbols: Symbols | None) -> None:
    assert isinstance(call, IRDLOperation)
    name = call.properties.get("callee")
    if symbols is None:
        _definition_without_traits(type(call)).verify(call)
    elif isinstance(name, SymbolRefAttr):
        callee = symbols.get(name.string_value())
        if callee is None or callee.name != _CALLS[call.name]:
            raise VerifyException(f"there is no '{_CALLS[call.name]}' named {name}")
        used_as = FunctionType.from_lists(call.operand_types, call.result_types)
        if isinstance(callee, func.FuncOp) and used_as != callee.function_type:
            raise VerifyException(f"{name} has type {callee.function_type}, not {used_as}")
