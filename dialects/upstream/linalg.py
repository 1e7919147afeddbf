"""`linalg` with all of MLIR's named ops and syntax. An op that xDSL has derives from its class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    DenseIntElementsAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    IntegerAttr,
    ShapedType,
    StringAttr,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import Linalg, ops
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation, NamedOperation
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    SameVariadicOperandSize,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from .extend import derived_op, extend, rules_of
from .linalg_definitions import DEFINITIONS, ELEMENTWISE, Definition, Scalars
from .syntax import KeywordAttr, parse_result_types


@irdl_attr_definition
class TypeFnAttr(KeywordAttr):
    """How a named op widens its operands."""

    name = "linalg.type_fn"
    KEYWORDS: ClassVar = ("cast_signed", "cast_unsigned")


@irdl_attr_definition
class ElementwiseKindAttr(KeywordAttr):
    name = "linalg.elementwise_kind"
    KEYWORDS: ClassVar = tuple({*ELEMENTWISE, "max_signed", "min_signed"} - {"max", "min"})


def _parse_operands(parser: Parser, keyword: str) -> list[SSAValue]:
    """An optional `keyword(%a, %b : type, type)`."""
    if not parser.parse_optional_keyword(keyword):
        return []
    with parser.in_parens():
        start, none = parser.pos, parser.Delimiter.NONE
        names = parser.parse_comma_separated_list(none, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(none, parser.parse_type)
        return [*parser.resolve_operands(names, types, start)]


def _print_operands(printer: Printer, **groups: Sequence[SSAValue]) -> None:
    for keyword, values in groups.items():
        if values:
            with printer.delimited(f" {keyword}(", ")"):
                printer.print_list(values, printer.print_ssa_value)
                printer.print_string(" : ")
                printer.print_list((value.type for value in values), printer.print_attribute)


def _parse_assigned(parser: Parser, *keys: str) -> dict[str, Attribute]:
    """An optional `key = attribute` for each key."""
    found: dict[str, Attribute] = {}
    for key in filter(parser.parse_optional_keyword, keys):
        parser.parse_punctuation("=")
        found[key] = parser.parse_attribute()
    return found


def _parse_extra_attributes(parser: Parser) -> dict[str, Attribute]:
    if parser.parse_optional_keyword("attrs"):
        parser.parse_punctuation("=")
        return parser.parse_optional_attr_dict()
    return {}


def _tensor_types(outputs: Sequence[SSAValue]) -> list[Attribute]:
    return [value.type for value in outputs if isinstance(value.type, TensorType)]


def _body_over(operands: Sequence[SSAValue]) -> Block:
    return Block(arg_types=[get_element_type_or_self(value.type) for value in operands])


def _rank(value: SSAValue) -> int:
    return value.type.get_num_dims() if isinstance(value.type, ShapedType) else 0


def _keeping(rank: int, dropped: Sequence[int] = ()) -> AffineMap:
    kept = (AffineExpr.dimension(axis) for axis in range(rank) if axis not in dropped)
    return AffineMap(rank, 0, tuple(kept))


def _iterators(output: AffineMap) -> ArrayAttr[IteratorTypeAttr]:
    parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
    return ArrayAttr(parallel if used else reduction for used in output.used_dims_bit_vector())


class Named:
    """The syntax, maps and body of a named op, which all follow from its `Definition`."""

    name = ""

    @classmethod
    def definition(cls, properties: Mapping[str, Attribute]) -> Definition:
        if isinstance(kind := properties.get("kind"), ElementwiseKindAttr):
            return ELEMENTWISE[kind.data.removesuffix("_signed")]
        return DEFINITIONS[cls.name.removeprefix("linalg.")]

    @classmethod
    def get_hidden_region(
        cls,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        stated: Mapping[str, Attribute] = {},
    ) -> Region:
        definition, block = cls.definition(stated), _body_over([*inputs, *outputs])
        if (len(inputs), len(outputs)) != (definition.inputs, 1):
            raise VerifyException(f"{cls.name} takes {definition.inputs} inputs and one output")
        build = Scalars(block, is_unsigned=stated.get("cast") == TypeFnAttr("cast_unsigned"))
        block.add_op(ops.YieldOp(definition.body(build, *block.args)))
        return Region(block)

    def steps(self: Any, name: str) -> Sequence[int]:
        """The `strides` or the `dilations` of a window."""
        count, stated = len(self.definition(self.properties).windows), self.properties.get(name)
        if stated is not None and (len(stated) != count or min(stated.get_values()) < 1):
            raise VerifyException(f"expected {count} positive {name}")
        return [1] * count if stated is None else stated.get_values()

    def get_default_indexing_maps(self: Any) -> Sequence[AffineMap]:
        if (definition := self.definition(self.properties)).subscripts:
            return definition.maps(self.steps("strides"), self.steps("dilations"))
        rank = _rank(self.outputs[0])
        return [_keeping(rank, () if _rank(it) else range(rank)) for it in self.operands]

    def get_indexing_maps(self: Any) -> ArrayAttr[AffineMapAttr]:
        default = ArrayAttr(map(AffineMapAttr, self.get_default_indexing_maps()))
        return self.properties.get("indexing_maps", default)

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return _iterators(self.get_indexing_maps().data[-1].data)

    @classmethod
    def parse(cls: Any, parser: Parser) -> Any:
        stated = (
            _parse_assigned(parser, "kind", "indexing_maps") | parser.parse_optional_attr_dict()
        )
        inputs, outputs = _parse_operands(parser, "ins"), _parse_operands(parser, "outs")
        stated |= _parse_extra_attributes(parser) | parser.parse_optional_attr_dict()
        stated.pop("linalg.memoized_indexing_maps", None)
        if cls.name == "linalg.contract" and "indexing_maps" not in stated:
            parser.raise_error("expected 'indexing_maps'")
        known = cls.get_irdl_definition().properties
        if "strides" in known:
            count = len(cls.definition(stated).windows)
            ones = DenseIntOrFPElementsAttr.from_list(TensorType(i64, [count]), [1] * count)
            stated = stated | {key: ones for key in ("dilations", "strides") if key not in stated}
        op = cls.build(
            operands=[inputs, outputs],
            result_types=[parse_result_types(parser)],
            properties={key: value for key, value in stated.items() if key in known},
            attributes={key: value for key, value in stated.items() if key not in known},
            regions=[cls.get_hidden_region(inputs, outputs, stated)],
        )
        if "indexing_maps" in known:  # MLIR's generic form needs them.
            op.properties["indexing_maps"] = op.get_indexing_maps()
        return op

    def print(self: Any, printer: Printer) -> None:
        stated: dict[str, Attribute] = self.attributes | self.properties
        if "kind" in stated:
            printer.print_string(f" kind={stated['kind']}")
        maps = self.get_indexing_maps()
        if [it.data for it in maps] != self.get_default_indexing_maps():
            printer.print_string(" indexing_maps = ")
            printer.print_attribute(maps)
        implied = ("kind", "indexing_maps", "linalg.memoized_indexing_maps", "operandSegmentSizes")
        printer.print_op_attributes(stated, reserved_attr_names=implied)
        _print_operands(printer, ins=self.inputs, outs=self.outputs)
        for result in self.results:
            printer.print_string(f" -> {result.type}")


_STOCK = {op.name: op for op in Linalg.operations}


def _named_op(short_name: str) -> type[Operation]:
    name, class_name = f"linalg.{short_name}", short_name.title().replace("_", "") + "Op"
    members: dict[str, Any] = {"name": name, "__module__": __name__}
    if short_name in ("copy", "matmul", "batch_matmul", "batch_reduce_matmul", "contract"):
        members["cast"] = opt_prop_def(TypeFnAttr)
    if name in _STOCK:
        derived: Any = type(class_name, (Named, _STOCK[name]), members)
        return derived_op(derived) if "cast" in members else derived
    if short_name == "elementwise":
        members["kind"] = prop_def(ElementwiseKindAttr)
    elif DEFINITIONS[short_name].windows:
        members |= {key: opt_prop_def(DenseIntElementsAttr) for key in ("strides", "dilations")}
    if short_name in ("elementwise", "contract", "batch_matmul", "batch_reduce_matmul"):
        members["indexing_maps"] = opt_prop_def(ArrayAttr[AffineMapAttr])
    return irdl_op_definition(type(class_name, (Named, NamedOperation), members))


class GenericOp(ops.GenericOp):
    """Also reads its attributes from an alias, and several results."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        traits = parser.parse_attribute()
        stated: dict[str, Any] = dict(traits.data) if isinstance(traits, DictionaryAttr) else {}
        if not {"indexing_maps", "iterator_types"} <= stated.keys():
            parser.raise_error("expected 'indexing_maps' and 'iterator_types'")
        kinds = [
            IteratorTypeAttr(IteratorType(kind.data)) if isinstance(kind, StringAttr) else kind
            for kind in stated.pop("iterator_types")
        ]
        maps = stated.pop("indexing_maps")
        doc, library_call = stated.pop("doc", None), stated.pop("library_call", None)
        inputs, outputs = _parse_operands(parser, "ins"), _parse_operands(parser, "outs")
        stated |= _parse_extra_attributes(parser)
        body, types = parser.parse_region(), parse_result_types(parser)
        while types and parser.parse_optional_punctuation(","):
            types.append(parser.parse_type())
        op = cls(inputs, outputs, body, maps, kinds, types, doc, library_call)
        op.attributes |= stated
        return op


@derived_op
class IndexOp(ops.IndexOp):
    """It may stand at any depth in the body of any structured op."""

    traits = traits_def(Pure())

    def verify_(self) -> None:
        owner = self.parent_op()
        while owner is not None and not isinstance(owner, STRUCTURED):
            owner = owner.parent_op()
        if owner is None or not 0 <= self.dim.value.data < structure_of(owner)[1][0].num_dims:
            raise VerifyException("expected the number of a loop of an enclosing linalg op")


def generic(
    inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], maps: Sequence[AffineMap], body: Region
) -> GenericOp:
    """The op that reduces over each loop which its last map leaves out."""
    attributes = [AffineMapAttr(it) for it in maps]
    kinds = _iterators(maps[-1]).data
    return GenericOp(inputs, outputs, body, attributes, kinds, _tensor_types(outputs))


Payload = tuple[Any, dict[str, Attribute]]


def _parse_payload(parser: Parser) -> Payload | None:
    """The short form of a body, `{ arith.addf }`, as the op's class and its properties."""
    if not parser.parse_optional_punctuation("{"):
        return None
    kind = parser.ctx.get_op(parser.parse_identifier())
    properties = parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    return kind, properties


def _payload_body(payload: Payload, block: Block, operands: Sequence[SSAValue]) -> Region:
    kind, properties = payload
    op = kind.build(operands=operands, result_types=[block.args[-1].type], properties=properties)
    block.add_ops([op, ops.YieldOp(*op.results)])
    return Region(block)


def _parse_body(parser: Parser) -> Region:
    arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_argument)
    return parser.parse_region(arguments)


def _print_body(printer: Printer, body: Region) -> None:
    with printer.delimited(" (", ") "):
        printer.print_list(body.block.args, printer.print_block_argument)
    printer.print_region(body, print_entry_block_args=False)


@derived_op
class ReduceOp(ops.ReduceOp):
    """It may reduce several inputs at once, into other element types, and has a short form."""

    inputs = var_operand_def(ShapedType)
    inits = var_operand_def(ShapedType)
    irdl_options = (SameVariadicOperandSize(),)

    @property
    def input(self) -> SSAValue:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.inputs[0]

    @property
    def init(self) -> SSAValue:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.inits[0]

    def verify_(self) -> None:
        if len(self.operands) == 2 and len(set(self.region.block.arg_types)) == 1:
            rules_of(ops.ReduceOp)(self)
        _verify_operands(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs, outputs = _parse_operands(parser, "ins"), _parse_operands(parser, "outs")
        parser.parse_keyword("dimensions")
        parser.parse_punctuation("=")
        axes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        attributes, block = parser.parse_optional_attr_dict(), _body_over([*inputs, *outputs])
        body = _payload_body(payload, block, block.args[::-1]) if payload else _parse_body(parser)
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=_tensor_types(outputs),
            properties={"dimensions": DenseArrayBase.from_list(i64, axes)},
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        if len(self.inputs) == 1 and not self.attributes:
            super().print(printer)
            return
        _print_operands(printer, ins=self.inputs, outs=self.inits)
        printer.print_string(f" dimensions = {list(self.dimensions.get_values())}")
        printer.print_op_attributes(self.attributes)
        _print_body(printer, self.region)


@derived_op
class TransposeOp(ops.TransposeOp):
    def verify_(self) -> None:
        axes = list(self.permutation.get_values())
        if sorted(axes) != list(range(len(axes))):
            raise VerifyException(f"{axes} is no permutation")
        rules_of(ops.TransposeOp)(self)


@irdl_op_definition
class MapOp(IRDLOperation):
    """`%r = linalg.map { arith.addf } ins(%a, %b : T, T) outs(%init : T)`"""

    name = "linalg.map"
    inputs = var_operand_def(ShapedType)
    init = operand_def(ShapedType)
    res = var_result_def(TensorType)
    body = region_def("single_block")

    def verify_(self) -> None:
        _verify_operands(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs, outputs = _parse_operands(parser, "ins"), _parse_operands(parser, "outs")
        attributes, block = parser.parse_optional_attr_dict(), _body_over([*inputs, *outputs])
        body = _payload_body(payload, block, block.args[:-1]) if payload else _parse_body(parser)
        if len(body.block.args) == len(inputs):  # Before MLIR 22, the output had no argument.
            body.block.insert_arg(block.args[-1].type, len(inputs))
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=_tensor_types(outputs),
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        _print_operands(printer, ins=self.inputs, outs=[self.init])
        printer.print_op_attributes(self.attributes)
        _print_body(printer, self.body)


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    """`%r = linalg.softmax dimension(1) ins(%x : T) outs(%init : T) -> T`"""

    name = "linalg.softmax"
    input = operand_def(ShapedType)
    output = operand_def(ShapedType)
    dimension = prop_def(IntegerAttr[i64])
    res = var_result_def(TensorType)
    assembly_format = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)`"
        "`outs` `(` $output `:` type($output) `)` (`->` type($res)^)?"
    )

    def verify_(self) -> None:
        if not 0 <= self.dimension.value.data < _rank(self.input):
            raise VerifyException(f"{self.input.type} has no dimension {self.dimension.value.data}")
        elements = {get_element_type_or_self(type_) for type_ in self.operand_types}
        if len(elements) != 1 or not isinstance(elements.pop(), AnyFloat):
            raise VerifyException("the input and the output must hold floats of one type")
        if _rank(self.input) != _rank(self.output):
            raise VerifyException("the input and the output must have one rank")
        if list(self.result_types) != _tensor_types([self.output]):
            raise VerifyException("expected a result just if the output is a tensor, of its type")


STRUCTURED = (LinalgStructuredOperation, ops.BroadcastOp, ops.ReduceOp, MapOp)
"""The ops that are loops around a body."""


def structure_of(op: Operation) -> tuple[int, list[AffineMap]]:
    """How many of a structured op's operands are inputs, and the map of each operand."""
    if isinstance(op, LinalgStructuredOperation):
        return len(op.inputs), [it.data for it in op.get_indexing_maps()]
    rank = max(map(_rank, op.operands))
    if isinstance(op, ops.BroadcastOp):
        return 1, [_keeping(rank, op.dimensions.get_values()), _keeping(rank)]
    if isinstance(op, ops.ReduceOp):
        count = len(op.operands) // 2
        whole, reduced = _keeping(rank), _keeping(rank, op.dimensions.get_values())
        return count, [whole] * count + [reduced] * count
    return len(op.operands) - 1, [_keeping(rank)] * len(op.operands)


def _verify_operands(op: Operation) -> None:
    """What xDSL checks of a `linalg.generic`, for an op whose maps only leave loops out."""
    if op.regions[0].block.arg_types != _body_over(op.operands).arg_types:
        raise VerifyException("the body must take an element of each operand")
    extents: dict[AffineExpr, int] = {}
    for type_, map in zip(op.operand_types, structure_of(op)[1], strict=True):
        assert isinstance(type_, ShapedType)
        sizes = zip(map.results, type_.get_shape(), strict=False)
        differs = any(size >= 0 and extents.setdefault(loop, size) != size for loop, size in sizes)
        if differs or len(map.results) != type_.get_num_dims():
            raise VerifyException(f"the shape of {type_} does not fit the other operands")


_NAMED = [_named_op(name) for name in (*DEFINITIONS, "elementwise")]
DIALECT = extend(
    Linalg,
    [*_NAMED, GenericOp, IndexOp, ReduceOp, TransposeOp, MapOp, SoftmaxOp],
    [TypeFnAttr, ElementwiseKindAttr],
)
