"""The base class of operators, from which all but an operator's own meaning is derived."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
import itertools
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from xdsl.interfaces import HasCanonicalizationPatternsInterface, HasFolderInterface
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.parser import Parser
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.printer import Printer
from xdsl.traits import Commutative, Pure

from ...runtime.errors import TenloomError
from ..dtypes import itemsize
from ..operands import parse_optional_defined
from ..plugins import note_extension
from ..symbolic import Expr, as_expr, symbol
from ..weights import tensor_attr
from .attributes import (
    REQUIRED,
    AttributeDef,
    parse_value,
    print_value,
    substitute_sizes,
    symbols_in,
)
from .folding import Constants, constant_data
from .relations import contradicts, forget_symbols, map_dims, parts, substitute
from .requirements import Relation, Requirement
from .syntax import parse_tail, print_tail
from .types import (
    ANONYMOUS_PREFIX,
    ANY,
    UNKNOWN,
    Tensor,
    are_sized,
    describe,
    is_tensor,
    known_tensor,
    tensor_of,
    tuple_type,
)
from .values import retype

OPERATORS: dict[str, type[Operator]] = {}
"""Every operator that has been defined, by its short name, such as `nn.conv2d`."""

SMALL_BYTES = 1 << 16
"""A result of this size is folded even if it is larger than its operands."""


class Fusion(enum.IntEnum):
    """How an operator's loops combine with those of its neighbours, from the easiest."""

    ELEMENTWISE = 0
    BROADCAST = 1
    INJECTIVE = 2
    """Each result element is computed from a few input elements, at any index."""
    REDUCTION = 3
    CONTRACTION = 4
    """A heavy operator that takes elementwise epilogues: matmul, convolution, pooling."""
    OPAQUE = 8


_TRAITS = (Pure(), *HasFolderInterface.traits, *HasCanonicalizationPatternsInterface.traits)


class Operator(HasFolderInterface, HasCanonicalizationPatternsInterface):
    """A pure function from tensors to one tensor, or to one tuple of tensors.

        %0 = relay.nn.conv2d(%x, %w, strides = [2, 2]) : tensor<1x8x16x16xf32>

    A subclass with a `name` is registered by being defined. Its annotated class variables are its
    attributes, and the parameters of its `infer` are its operands. Both are arguments of its
    constructor, and fields of the op: `DenseOp(x, w, units=8).weight`.
    """

    fusion: ClassVar[Fusion] = Fusion.OPAQUE
    commutative: ClassVar[bool] = False
    is_involution: ClassVar[bool] = False
    """Applied twice, it gives its operand back."""
    is_idempotent: ClassVar[bool] = False
    """Applied twice, it gives what it gave once."""
    only_retypes: ClassVar[bool] = False
    """It does nothing where its result has the type of its only operand."""
    is_view: ClassVar[bool] = False
    """The result is the first operand's elements in the same order, so it can share its memory."""
    is_internal: ClassVar[bool] = False
    """Only passes and importers make it, so the builders do not offer it."""

    short_name: ClassVar[str]
    attribute_defs: ClassVar[dict[str, AttributeDef]] = {}
    operand_defs: ClassVar[tuple[inspect.Parameter, ...]] = ()
    is_variadic: ClassVar[bool] = False

    _requirements: list[Requirement]

    def infer(self, *operands: Any, **_: Any) -> Tensor | Sequence[Tensor]:
        """The shape rule: from a `Tensor` for each operand, that of the result."""
        raise NotImplementedError

    def compute(self, *operands: Any, **_: Any) -> Any:
        """The meaning, in NumPy. When it runs, the op's sizes and result type are constant."""
        raise NotImplementedError

    def same_value(self, constants: Constants) -> SSAValue | None:
        """An operand that the result equals, bit for bit."""
        is_lone = self.only_retypes and len(self.operands) == 1
        return self.operands[0] if is_lone and self.keeps_type(self.operands[0]) else None

    def merged(self, producer: Operator) -> SSAValue | None:
        """A value, old or new, for this op together with the one that gives its first operand."""
        if type(producer) is not type(self) or producer.properties != self.properties:
            return None
        if self.is_involution:
            return producer.operands[0]
        return producer.result if self.is_idempotent else None

    def keeps_type(self, operand: SSAValue) -> bool:
        """Whether `operand` is neither broadcast, reshaped nor converted."""
        return self.result.type == operand.type and are_sized(operand)

    def require(self, left: Expr | int, relation: Relation, right: Expr | int, why: str) -> None:
        """State in a shape rule what sizes must satisfy. If undecided, it is checked when run."""
        requirement = Requirement(as_expr(left), relation, as_expr(right), why)
        match requirement.decide():
            case False:
                raise TenloomError(requirement.failure())
            case None:
                self._requirements.append(requirement)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.traits = (
            traits_def(*_TRAITS, Commutative()) if cls.commutative else traits_def(*_TRAITS)
        )
        cls.operand_defs = _operands_of(cls.infer)
        cls.is_variadic = any(it.kind is it.VAR_POSITIONAL for it in cls.operand_defs)
        cls.attribute_defs = _collect_attributes(cls)
        for name, definition in cls.attribute_defs.items():
            setattr(cls, name, definition)
        for position, parameter in enumerate(cls.operand_defs):
            if isinstance(getattr(cls, parameter.name, None), _Operand | None):
                setattr(cls, parameter.name, _Operand(position, parameter))
        if "name" in vars(cls):
            cls.short_name = cls.name.removeprefix("relay.")
            if cls.short_name in OPERATORS:
                note_extension()
            OPERATORS[cls.short_name] = cls

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        # Left to itself, ABCMeta asks every operator class before `isinstance` may say no.
        return cls in other.__mro__

    def __init__(self, *operands: SSAValue | Operation, **attrs: object) -> None:
        """A detached op with its result type inferred, which is unknown if an operand's is."""
        for parameter in self.operand_defs[len(operands) :]:
            if not isinstance(named := attrs.get(parameter.name), SSAValue | Operation):
                break
            operands += (named,)
            del attrs[parameter.name]
        self._initialise(operands, attrs)
        retype(self.result, self.inferred_type())

    @classmethod
    def make(cls, *operands: SSAValue | Operation, **attrs: object) -> Self:
        """The same as the constructor."""
        return cls(*operands, **attrs)

    @classmethod
    def untyped(cls, *operands: SSAValue | Operation, **attrs: object) -> Self:
        """A detached op whose shape rule has not been run."""
        op = cls.__new__(cls)
        op._initialise(operands, attrs)
        return op

    def _initialise(
        self, operands: Sequence[SSAValue | Operation], attrs: Mapping[str, object]
    ) -> None:
        with self._named_errors():
            self._check_signature(len(operands), attrs.keys())
            encoded = {name: self.attribute_defs[name].encode(attrs[name]) for name in attrs}
        super().__init__(
            operands=[SSAValue.get(operand) for operand in operands],
            result_types=[UNKNOWN],
            properties={name: attr for name, attr in encoded.items() if attr is not None},
        )

    def __post_init__(self) -> None:
        # PDL and the generic form may give an operator's attributes where marks go.
        for name in [name for name in self.attributes if name in self.attribute_defs]:
            if name not in self.properties:
                self.properties[name] = self.attributes.pop(name)
        super().__post_init__()

    @property
    def result(self) -> SSAValue:
        return self.results[0]

    @property
    def output(self) -> Tensor:
        """The view of a result that is one tensor."""
        return tensor_of(self.result)

    @property
    def field_count(self) -> int | None:
        """How many tensors a result that is a tuple has, whatever the operands are."""
        return None

    @property
    def is_foldable(self) -> bool:
        """Whether the result may take the op's place when its operands are constants."""
        return True

    @property
    def is_worth_folding(self) -> bool:
        """Whether it is foldable, of a known size, and small or no larger than its operands."""
        if any(map(symbols_in, self.properties.values())):
            return False
        count = size = 0
        for type_ in parts(self.result.type) or [self.result.type]:
            tensor = known_tensor(type_)
            if tensor is None or tensor.size.constant is None:
                return False
            count += tensor.size.constant
            size += tensor.size.constant * itemsize(tensor.dtype)
        given = sum(int(tensor_of(it).size) for it in self.operands)
        return self.is_foldable and (size <= SMALL_BYTES or count <= given)

    def fold(self) -> Sequence[SSAValue | Attribute] | None:
        """For xDSL's folder: the operand that the result equals, or its data."""
        # A weight may be without its data, or an index out of range in code that never runs.
        with contextlib.suppress(TenloomError):
            if (same := self.same_value(constant_data)) is not None:
                return (same,)
            arrays = [it for value in self.operands if (it := constant_data(value)) is not None]
            is_known = len(arrays) == len(self.operands) and is_tensor(self.result.type)
            if is_known and self.is_worth_folding:
                return (tensor_attr(self.evaluate(arrays)),)
        return None

    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (_MergeWithProducer(),)

    @property
    def attrs(self) -> dict[str, Any]:
        """The value of every attribute, defaults included."""
        return {name: getattr(self, name) for name in self.attribute_defs}

    def inferred_type(self) -> Attribute:
        """The result type that the shape rule gives for the types that the operands have now."""
        return self._apply_rule()[0]

    def tentative_type(self) -> Attribute:
        """The inferred type; or unknown, leaving the error to the verifier or to inference."""
        try:
            return self.inferred_type()
        except TenloomError:
            return UNKNOWN

    def requirements(self) -> list[Requirement]:
        """What the shape rule requires of symbolic sizes and could not decide."""
        return self._apply_rule()[1]

    def evaluate(self, arrays: Sequence[np.ndarray], sizes: Mapping[str, int] | None = None) -> Any:
        """The result for `arrays`, given the values of the symbols that the op uses."""
        constants = {name: as_expr(size) for name, size in (sizes or {}).items()}
        op = self.create(
            result_types=[substitute(self.result.type, constants)],
            properties={
                key: substitute_sizes(it, constants) for key, it in self.properties.items()
            },
        )
        with self._named_errors([Tensor(array.shape, array.dtype.name) for array in arrays]):
            op._requirements = []
            outputs = op.infer(*(Tensor(array.shape, array.dtype.name) for array in arrays))
            retype(op.result, _type_of(outputs))
            with np.errstate(all="ignore"):
                results = op.compute(*arrays)
                if isinstance(outputs, Tensor):
                    return np.asarray(results, outputs.dtype)
                pairs = zip(results, outputs, strict=True)
                return tuple(np.asarray(array, output.dtype) for array, output in pairs)

    def _apply_rule(self) -> tuple[Attribute, list[Requirement]]:
        types = self.operand_types
        with self._named_errors(types):
            if not all(is_tensor(type_) or type_ == UNKNOWN for type_ in types):
                raise TenloomError("every operand must be a tensor")
            tensors = [tensor for type_ in types if (tensor := known_tensor(type_))]
            if len(tensors) < len(types):
                return UNKNOWN, []
            self._requirements = []
            if any(ANY in tensor.shape for tensor in tensors):
                return self._infer_with_unnamed_sizes(), []
            return _type_of(self.infer(*tensors)), self._requirements

    def _infer_with_unnamed_sizes(self) -> Attribute:
        """Run the rule with a symbol of its own for each `?`, and forget those afterwards."""
        prefix = ANONYMOUS_PREFIX + "00"
        fresh = (symbol(f"{prefix}{number}") for number in itertools.count())
        types = [
            map_dims(type_, lambda dim: next(fresh) if dim == ANY else dim)
            for type_ in self.operand_types
        ]
        result = _type_of(self.infer(*map(tensor_of, types)))
        return forget_symbols(result, keep=lambda name: not name.startswith(prefix))

    @classmethod
    @contextlib.contextmanager
    def _named_errors(cls, operands: Sequence[Attribute | Tensor] = ()) -> Iterator[None]:
        try:
            yield
        except TenloomError as error:
            types = [str(it) if isinstance(it, Tensor) else describe(it) for it in operands]
            applied = f" to {' and '.join(types)}" if types else ""
            message = f"cannot apply {cls.short_name}{applied}: {error.message}"
            raise TenloomError(message, error.location, error.notes) from None

    @classmethod
    def _check_signature(cls, operand_count: int, names: typing.Collection[str]) -> None:
        single = (it for it in cls.operand_defs if it.kind is not it.VAR_POSITIONAL)
        least = sum(it.default is it.empty for it in single) or int(cls.is_variadic)
        if operand_count < least or (operand_count > len(cls.operand_defs) and not cls.is_variadic):
            wanted = ", ".join(it.name for it in cls.operand_defs)
            raise TenloomError(f"it takes the operands ({wanted}), but is given {operand_count}")
        for name in names:
            if name not in cls.attribute_defs:
                known = ", ".join(cls.attribute_defs) or "none"
                raise TenloomError(f"it has no attribute '{name}'", notes=[f"it has {known}"])
        for name, definition in cls.attribute_defs.items():
            if definition.default is REQUIRED and name not in names:
                raise TenloomError(f"the attribute '{name}' is missing")

    def verify_(self) -> None:
        with self._named_errors():
            if len(self.results) != 1 or self.regions:
                raise TenloomError("an operator has one result and no region")
            self._check_signature(len(self.operands), self.properties.keys())
            for name in self.properties:
                getattr(self, name)
            if stray := [name for name in self.attributes if "." not in name]:
                notes = [
                    f"an operator's attributes follow its operands: {self.name}(%x, name = value)",
                    f"a mark of your own needs a prefix, as in {{my.{stray[0]}}}",
                ]
                raise TenloomError(f"'{stray[0]}' in braces would have no effect", notes=notes)
        inferred = self.inferred_type()
        if contradicts(self.result.type, inferred):
            raise TenloomError(
                f"{self.short_name} gives {describe(inferred)}, "
                f"but its result is declared as {describe(self.result.type)}"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[SSAValue] = []
        attrs: dict[str, Any] = {}

        def parse_argument() -> None:
            if not attrs and (operand := parse_optional_defined(parser)) is not None:
                operands.append(operand)
                return
            name = parser.parse_identifier(context_msg=" or operand")
            if name in attrs:
                parser.raise_error(f"the attribute '{name}' is given twice")
            parser.parse_punctuation("=")
            definition = cls.attribute_defs.get(name)
            attrs[name] = parse_value(parser, definition is not None and definition.is_symbolic)

        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_argument)
        op = parse_tail(parser, cls.untyped(*operands, **attrs))
        if op.result.type == UNKNOWN:
            retype(op.result, op.tentative_type())
        return op

    def print(self, printer: Printer) -> None:
        def print_argument(argument: SSAValue | str) -> None:
            if isinstance(argument, SSAValue):
                printer.print_ssa_value(argument)
            else:
                printer.print_string(f"{argument} = ")
                print_value(printer, getattr(self, argument))

        stated = [name for name in self.attribute_defs if name in self.properties]
        with printer.in_parens():
            printer.print_list([*self.operands, *stated], print_argument)
        print_tail(printer, self)


class _MergeWithProducer(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        producer = op.operands[0].owner if op.operands else None
        if not isinstance(op, Operator) or not isinstance(producer, Operator):
            return
        if (value := op.merged(producer)) is not None:
            if isinstance(new := value.owner, Operator) and new.parent is None:
                new.location = op.location
                rewriter.insert(new)
            rewriter.replace(op, [], [value])


@dataclass(frozen=True)
class _Operand:
    """Reads a named operand off an op: None for one that is left out, and all for `*operands`."""

    position: int
    parameter: inspect.Parameter

    def __get__(self, op: Operation | None, owner: type | None = None) -> Any:
        if op is None:
            return self
        rest = op.operands[self.position :]
        is_variadic = self.parameter.kind is self.parameter.VAR_POSITIONAL
        return rest if is_variadic else next(iter(rest), None)


def _type_of(outputs: Tensor | Sequence[Tensor]) -> Attribute:
    return outputs.type if isinstance(outputs, Tensor) else tuple_type(it.type for it in outputs)


@functools.cache
def _operands_of(infer: Callable[..., object]) -> tuple[inspect.Parameter, ...]:
    return tuple(inspect.signature(infer).parameters.values())[1:]


def _collect_attributes(cls: type[Operator]) -> dict[str, AttributeDef]:
    """The attributes that `cls` inherits, with the defaults it gives them, and then its own."""
    annotations: dict[str, Any] = {}
    for base in cls.__bases__:
        inherited: dict[str, AttributeDef] = getattr(base, "attribute_defs", {})
        annotations |= {name: it.annotation for name, it in inherited.items()}
    for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
        if ClassVar in (annotation, typing.get_origin(annotation)):
            continue
        if hasattr(Operator, name) or name in Operation.__dataclass_fields__:
            raise TypeError(f"{cls.__name__}: every op has a '{name}', so no attribute may")
        annotations[name] = annotation
    definitions: dict[str, AttributeDef] = {}
    for name, annotation in annotations.items():
        default = getattr(cls, name, REQUIRED)
        if isinstance(default, AttributeDef):
            default = default.default
        elif isinstance(default, _Operand):
            default = REQUIRED
        if default is not REQUIRED:
            default = AttributeDef(name, annotation, REQUIRED).convert(default)
        definitions[name] = AttributeDef(name, annotation, default)
    return definitions
