"""Deriving dialects and ops from xDSL's, without changing the originals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import getclosurevars
from typing import TypeVar

from xdsl.ir import Attribute, Dialect, Operation
from xdsl.irdl import IRDLOperation, OpDef
from xdsl.irdl.operations import get_accessors_from_op_def

OpT = TypeVar("OpT", bound=IRDLOperation)


def extend(
    base: Dialect, operations: Sequence[type[Operation]], attributes: Sequence[type[Attribute]] = ()
) -> Dialect:
    """`base` with these ops and attributes added, each replacing any of the same name."""
    return Dialect(
        base.name,
        list({op.name: op for op in (*base.operations, *operations)}.values()),
        list({attr.name: attr for attr in (*base.attributes, *attributes)}.values()),
        base._interfaces,
    )


def derived_op(cls: type[OpT]) -> type[OpT]:
    """`irdl_op_definition` for a class whose last base is one of xDSL's ops, which it refuses.

    The class and its other bases state only what differs. Their properties and attributes add to
    xDSL's. Their operands, results, regions, traits, options, syntax and `verify_` replace xDSL's,
    each kind as a whole. Keep xDSL's names for the fields, as its patterns read them.
    """
    *mixins, stock = cls.__bases__
    assert issubclass(stock, IRDLOperation)
    base = stock.get_irdl_definition()
    stated = type(cls.__name__, (*mixins, IRDLOperation), {**vars(cls), "name": stock.name})
    own = OpDef.from_pyrdl(stated)
    names = {name for each in stated.__mro__[: -len(IRDLOperation.__mro__)] for name in vars(each)}

    has_options = "irdl_options" in names
    dropped = {getattr(option, "attribute_name", None) for option in base.options if has_options}
    has_syntax = names & {"assembly_format", "parse", "print"}
    definition = replace(
        base,
        operands=own.operands or base.operands,
        results=own.results or base.results,
        regions=own.regions or base.regions,
        properties={k: v for k, v in base.properties.items() if k not in dropped} | own.properties,
        attributes={k: v for k, v in base.attributes.items() if k not in dropped} | own.attributes,
        accessor_names=base.accessor_names | own.accessor_names,
        options=own.options if has_options else base.options,
        traits=own.traits if "traits" in names else base.traits,
        assembly_format=own.assembly_format if has_syntax else base.assembly_format,
        custom_directives=base.custom_directives | own.custom_directives,
    )
    rules = cls.verify_ if "verify_" in names else rules_of(stock)
    for name, value in get_accessors_from_op_def(definition, rules).items():
        setattr(cls, name, value)
    return cls


def rules_of(stock: type[IRDLOperation]) -> Callable[[Operation], None]:
    """The `verify_` that xDSL's class states, without the checks of its fields that wrap it."""
    return getclosurevars(stock.verify_).nonlocals["custom_verify"]
