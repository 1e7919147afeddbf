"""The `vector` ops that combine lanes, and `vector.mask`, which leaves some lanes out."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    VectorType,
    i1,
    i64,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .syntax import KeywordAttr, parse_result_types, print_result_types

_ADD = CombiningKindAttr(CombiningKindFlag.ADD)


@irdl_attr_definition
class IteratorTypeAttr(KeywordAttr):
    name = "vector.iterator_type"
    KEYWORDS: ClassVar = ("parallel", "reduction")


def _parse_names(parser: Parser) -> list[UnresolvedOperand]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def _parse_factor_types(parser: Parser) -> list[Attribute]:
    parser.parse_punctuation(":")
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


@irdl_op_definition
class ContractOp(IRDLOperation):
    """`%r = vector.contract {indexing_maps = ..., iterator_types = ...} %a, %b, %c : ...`"""

    name = "vector.contract"
    T: ClassVar = VarConstraint("T", AnyAttr())
    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def(T)
    result = result_def(T)
    indexing_maps = prop_def(ArrayAttr[AffineMapAttr])
    iterator_types = prop_def(ArrayAttr[IteratorTypeAttr])
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        maps = [it.data for it in self.indexing_maps]
        if len(maps) != 3 or {it.num_dims for it in maps} != {len(self.iterator_types)}:
            raise VerifyException("expected three maps, each over all the loops")
        if not all(it.is_projected_permutation() for it in maps):
            raise VerifyException("each map must be a list of distinct loops")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        traits = parser.parse_attribute()
        stated: dict[str, Any] = dict(traits.data) if isinstance(traits, DictionaryAttr) else {}
        if not {"indexing_maps", "iterator_types"} <= stated.keys():
            parser.raise_error("expected 'indexing_maps' and 'iterator_types'")
        start, names = parser.pos, _parse_names(parser)
        stated |= parser.parse_optional_attr_dict()
        types = _parse_factor_types(parser)
        parser.parse_keyword("into")
        types.append(parser.parse_type())
        properties = {
            "indexing_maps": stated.pop("indexing_maps"),
            "iterator_types": ArrayAttr(
                IteratorTypeAttr(kind.data) for kind in stated.pop("iterator_types")
            ),
            "kind": stated.pop("kind", _ADD),
        }
        return cls.create(
            operands=parser.resolve_operands(names, types, start),
            result_types=types[-1:],
            properties=properties,
            attributes=stated,
        )

    def print(self, printer: Printer) -> None:
        kinds = ", ".join(f'"{kind.data}"' for kind in self.iterator_types)
        printer.print_string(" {indexing_maps = ")
        printer.print_attribute(self.indexing_maps)
        printer.print_string(f", iterator_types = [{kinds}], kind = {self.kind}}} ")
        printer.print_list(self.operands, printer.print_operand)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.lhs.type}, {self.rhs.type} into {self.result.type}")


@irdl_op_definition
class OuterProductOp(IRDLOperation):
    """`%r = vector.outerproduct %a, %b, %acc : vector<2xf32>, vector<4xf32>`

    The second factor may be a scalar.
    """

    name = "vector.outerproduct"
    V: ClassVar = VarConstraint("V", VectorType.constr())
    lhs = operand_def(VectorType)
    rhs = operand_def()
    acc = opt_operand_def(V)
    result = result_def(V)
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, names = parser.pos, _parse_names(parser)
        attributes, types = parser.parse_optional_attr_dict(), _parse_factor_types(parser)
        vectors = [type_ for type_ in types if isinstance(type_, VectorType)]
        if len(types) != 2 or not vectors:
            parser.raise_error("expected the types of a vector and of a second factor")
        shape = [size for type_ in vectors for size in type_.get_shape()]
        result = VectorType(vectors[0].element_type, shape)
        return cls.create(
            operands=parser.resolve_operands(names, [*types, result][: max(len(names), 2)], start),
            result_types=[result],
            properties={"kind": attributes.pop("kind", _ADD)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_operand)
        kind = {} if self.kind == _ADD else {"kind": self.kind}
        printer.print_op_attributes(kind | self.attributes)
        printer.print_string(f" : {self.lhs.type}, {self.rhs.type}")


@irdl_op_definition
class MultiReductionOp(IRDLOperation):
    """`%r = vector.multi_reduction <add>, %v, %acc [1] : vector<2x4xf32> to vector<2xf32>`"""

    name = "vector.multi_reduction"
    T: ClassVar = VarConstraint("T", AnyAttr())
    source = operand_def(VectorType)
    acc = operand_def(T)
    result = result_def(T)
    kind = prop_def(CombiningKindAttr)
    reduction_dims = prop_def(DenseArrayBase.constr(i64))
    traits = traits_def(Pure())
    assembly_format = (
        "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($result)"
    )


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    name = "vector.yield"
    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class MaskOp(IRDLOperation):
    """`%r = vector.mask %mask { vector.reduction <add>, %v : ... } : vector<4xi1> -> f32`"""

    name = "vector.mask"
    mask = operand_def(VectorType.constr(i1))
    passthru = opt_operand_def()
    res = var_result_def()
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        *masked, last = self.body.block.ops
        if len(masked) > 1 or not isinstance(last, YieldOp):
            raise VerifyException("the body must be one op")
        if last.operand_types != self.result_types:
            raise VerifyException("the results must be those of the masked op")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, names, body = parser.pos, _parse_names(parser), parser.parse_region()
        if not isinstance(last := body.block.last_op, YieldOp):
            results: tuple[SSAValue, ...] = last.results if last else ()
            body.block.add_op(YieldOp(*results))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        mask, types = parser.parse_type(), parse_result_types(parser)
        operands = parser.resolve_operands(names, [mask, *types][: len(names)], start)
        return cls.create(
            operands=operands, result_types=types, attributes=attributes, regions=[body]
        )

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", " "):
            printer.print_list(self.operands, printer.print_operand)
        printer.print_region(self.body)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.mask.type}")
        print_result_types(printer, self.result_types)


OPS = [ContractOp, OuterProductOp, MultiReductionOp, YieldOp, MaskOp]
ATTRIBUTES = [IteratorTypeAttr]
