"""`DFPattern`, and the node patterns that its methods and operators make."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import relay
from ...dialects.dtypes import canonical_dtype, element_type
from ...dialects.relay.attributes import decode
from ...dialects.relay.relations import is_graph_type, parts
from ...dialects.relay.types import as_shape, is_tensor
from ...dialects.text import caller_location
from ...runtime.errors import TenloomError
from .context import Chainable, duplicate, mention, pattern_bindings
from .dominance import ancestors, ops_between
from .explanation import Explanation
from .matcher import FOUND, Feature, Matcher, Pattern, Search, in_turn
from .subjects import (
    MISSING,
    NOT_CALLS,
    Fields,
    OpName,
    Subject,
    Wrap,
    attribute_of,
    describe_subject,
    full_op_name,
    spellings,
    unwrap,
)


@dataclass(eq=False, repr=False)
class DFPattern(Pattern, Chainable):
    """A pattern for one value and, through its children, for what computes it."""

    def __post_init__(self) -> None:
        mention(self)

    def match(self, expr: object, var2val: object = None) -> bool:
        """Whether `expr` matches. A value knows its definition, so `var2val` is never needed."""
        subject, _ = unwrap(expr)
        return any(True for _ in Matcher(subject).solutions(self, subject))

    def extract_matched_expr(self, expr: object, var2val: object = None) -> dict[Any, Any] | None:
        """What each sub-pattern matched, or None if `expr` does not match."""
        subject, wrap = unwrap(expr)
        matcher = Matcher(subject)
        for _ in matcher.solutions(self, subject):
            return matched_handles(matcher.bindings, wrap)
        return None

    def explain(self, expr: object) -> Explanation:
        """Why `expr` does not match: the sub-pattern that fails, and what is there."""
        subject, _ = unwrap(expr)
        matcher = Matcher(subject, explaining=True)
        if any(True for _ in matcher.solutions(self, subject)):
            return Explanation(True, subject)
        return Explanation.of(matcher.nearest)

    def __call__(
        self, *args: Any, varg_default_wildcard: bool = False, add_constraint: bool = True
    ) -> CallPattern:
        """A call of what this matches. The one argument None stands for any arguments."""
        if len(args) == 1 and args[0] is None:
            args, varg_default_wildcard = (), True
        return CallPattern(self, list(args), varg_default_wildcard, add_constraint=add_constraint)

    def __or__(self, other: DFPattern) -> OrPattern:
        return OrPattern(self, other)

    def __and__(self, other: DFPattern) -> AndPattern:
        return AndPattern(self, other)

    def __invert__(self) -> NotPattern:
        return NotPattern(self)

    def named(self, name: str) -> NamedPattern:
        """The same pattern, whose value a rule receives as its parameter `name`."""
        return NamedPattern(self, name)

    def has_attr(self, attrs: Mapping[str, Any]) -> AttrPattern:
        return AttrPattern(self, dict(attrs))

    def has_type(self, type_: Any) -> TypePattern:
        return TypePattern(self, type_)

    def has_struct_info(self, struct_info: Any) -> TypePattern:
        return TypePattern(self, struct_info)

    def has_dtype(self, dtype: Any) -> DataTypePattern:
        return DataTypePattern(self, dtype)

    def has_shape(self, shape: Sequence[Any]) -> ShapePattern:
        return ShapePattern(self, shape)

    def has_one_user(self) -> OneUserPattern:
        return OneUserPattern(self)

    def same_shape_as(self, *others: DFPattern) -> SameShapePattern:
        return SameShapePattern(self, list(others))

    def optional(self, extend: Callable[[DFPattern], DFPattern]) -> OrPattern:
        """`extend(self)` if that matches, or else this pattern alone."""
        return OrPattern(extend(self), self)

    def dominates(self, parent: DFPattern, path: DFPattern | None = None) -> DominatorPattern:
        return DominatorPattern(parent, path or WildcardPattern(), self)

    def dup(self) -> Self:
        """A pattern like this one, which stands for another value."""
        return duplicate([self])[self]

    def __add__(self, other: DFPattern) -> CallPattern:
        return OpPattern("add")(self, other)

    def __sub__(self, other: DFPattern) -> CallPattern:
        return OpPattern("subtract")(self, other)

    def __mul__(self, other: DFPattern) -> CallPattern:
        return OpPattern("multiply")(self, other)

    def __truediv__(self, other: DFPattern) -> CallPattern:
        return OpPattern("divide")(self, other)


def matched_handles(bindings: Mapping[Any, Any], wrap: Wrap) -> dict[Any, Any]:
    """A handle for each pattern: on the expression if it was looked into, else on its variable."""
    found = pattern_bindings(bindings)
    opened = {subject for pattern, subject in found.items() if pattern.is_structural}
    return {pattern: wrap(subject, subject in opened) for pattern, subject in found.items()}


def require_patterns(*items: object) -> None:
    for item in items:
        if not isinstance(item, DFPattern):
            notes = ["wrap an expression in is_expr(...)"] if hasattr(item, "ssa") else []
            found = type(item).__name__
            raise TenloomError(f"expected a pattern, not {found}", caller_location(), notes)


@dataclass(eq=False, repr=False)
class WildcardPattern(DFPattern):
    """Anything."""

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        return FOUND

    def __repr__(self) -> str:
        return "*"


@dataclass(eq=False, repr=False)
class OpPattern(DFPattern):
    """An op of any dialect, as a callee."""

    name: str

    def __post_init__(self) -> None:
        self.name = full_op_name(self.name)

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        if isinstance(subject, OpName) and subject.name == self.name:
            return FOUND
        return matcher.reject(self, subject)

    def __repr__(self) -> str:
        return self.name.removeprefix("relay.")


@dataclass(eq=False, repr=False)
class CallPattern(DFPattern):
    """An op or a call, with these arguments and at least these attributes.

    With `varg_default_wildcard`, more arguments may follow. The operands of a commutative op
    match in either order.
    """

    op: DFPattern
    args: list[DFPattern]
    varg_default_wildcard: bool = False
    attrs: dict[str, Any] = field(default_factory=dict)
    add_constraint: InitVar[bool] = True

    is_structural: ClassVar[bool] = True

    def __post_init__(self, add_constraint: bool) -> None:
        if self.args is None:
            self.args, self.varg_default_wildcard = [], True
        self.args = list(self.args)
        require_patterns(self.op, *self.args)
        mention(self, always=add_constraint)

    @property
    def inputs(self) -> Sequence[Pattern]:
        return self.args

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        op = matcher.definition(subject)
        if op is None or (isinstance(op, NOT_CALLS) and not isinstance(self.op, OpPattern)):
            matcher.reject(self, subject)
            return
        for callee, args in spellings(op):
            for _ in self._match_callee(callee, subject, matcher):
                extra = len(args) - len(self.args)
                if extra < 0 or (extra and not self.varg_default_wildcard):
                    matcher.reject(self, subject, f"{len(args)} arguments")
                    continue
                for _ in match_attributes(self, op, subject, matcher) if self.attrs else FOUND:
                    yield from matcher.match_all(self.args, args)

    def _match_callee(self, callee: Subject, subject: Subject, matcher: Matcher) -> Search:
        # A message about the whole call says more than one about its op's name.
        if isinstance(self.op, OpPattern) and getattr(callee, "name", None) != self.op.name:
            return matcher.reject(self, subject)
        return matcher.match(self.op, callee)

    def needs(self) -> list[frozenset[Feature]]:
        names = _op_names(self.op)
        if names is None:
            return []
        own = [frozenset((0, name.replace("relax.", "dataflow.")) for name in names)]
        if isinstance(callee := self.attrs.get("callee"), str):
            own.append(frozenset({(0, f"@{callee}")}))
        # A tuple pattern may stand for the operands themselves, and then has no op.
        below = [it for arg in self.args for it in arg.needs() if (0, "relay.tuple") not in it]
        shifted = (frozenset((depth + 1, name) for depth, name in it) for it in below)
        return list(dict.fromkeys([*own, *shifted]))

    def __repr__(self) -> str:
        args = [*map(repr, self.args), *["..."] * self.varg_default_wildcard]
        attrs = [f"{name}={value!r}" for name, value in self.attrs.items()]
        return f"{self.op}({', '.join(args + attrs)})"


def _op_names(callee: Pattern) -> set[str] | None:
    if isinstance(callee, OrPattern):
        left, right = _op_names(callee.left), _op_names(callee.right)
        return left | right if left and right else None
    return {callee.name} if isinstance(callee, OpPattern) else None


@dataclass(eq=False, repr=False)
class OrPattern(DFPattern):
    """Either pattern. The left one is tried first."""

    left: DFPattern
    right: DFPattern

    def __post_init__(self) -> None:
        require_patterns(self.left, self.right)
        mention(self)

    @property
    def alternatives(self) -> Sequence[Pattern]:
        return self.left, self.right

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        yield from matcher.match(self.left, subject)
        yield from matcher.match(self.right, subject)

    def needs(self) -> list[frozenset[Feature]]:
        left, right = self.left.needs(), self.right.needs()
        return [left[0] | right[0]] if left and right else []

    def __repr__(self) -> str:
        return f"({self.left} | {self.right})"


@dataclass(eq=False, repr=False)
class AndPattern(DFPattern):
    """Both patterns."""

    left: DFPattern
    right: DFPattern

    def __post_init__(self) -> None:
        require_patterns(self.left, self.right)
        mention(self)

    @property
    def aspects(self) -> Sequence[Pattern]:
        return self.left, self.right

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        return matcher.match_all(self.aspects, [subject, subject])

    def needs(self) -> list[frozenset[Feature]]:
        return self.left.needs() + self.right.needs()

    def __repr__(self) -> str:
        return f"({self.left} & {self.right})"


@dataclass(eq=False, repr=False)
class NotPattern(DFPattern):
    """Anything that `reject` cannot match, given what the rest of the pattern has bound."""

    reject: DFPattern

    def __post_init__(self) -> None:
        require_patterns(self.reject)
        mention(self)

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        def check() -> bool:
            return not matcher.holds(self.reject, subject) or bool(matcher.reject(self, subject))

        return matcher.postpone(check)

    def __repr__(self) -> str:
        return f"~{self.reject}"


@dataclass(eq=False, repr=False)
class RefinedPattern(DFPattern):
    """What `pattern` matches, if it passes one more test."""

    pattern: DFPattern

    def __post_init__(self) -> None:
        require_patterns(self.pattern)
        mention(self)

    @property
    def aspects(self) -> Sequence[Pattern]:
        return (self.pattern,)

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        for _ in matcher.match(self.pattern, subject):
            yield from self.refine(subject, matcher)

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        """The further test, as a search."""
        raise NotImplementedError

    def needs(self) -> list[frozenset[Feature]]:
        return self.pattern.needs()


@dataclass(eq=False, repr=False)
class NamedPattern(RefinedPattern):
    """A capture. In one match, all captures of a name stand for the same value or attribute."""

    name: str

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        if matcher.bindings.get(self.name, subject) != subject:
            return matcher.reject(self, subject, f"another value than the first {self.name}")
        return matcher.bind(self.name, subject)

    def __repr__(self) -> str:
        is_bare = isinstance(self.pattern, WildcardPattern)
        return self.name if is_bare else f"({self.name} := {self.pattern})"


@dataclass(eq=False, repr=False)
class AttrPattern(RefinedPattern):
    """An op or function with these attributes. A capture in place of a value takes any."""

    attrs: dict[str, Any]

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        owner = subject if isinstance(subject, OpName) else matcher.definition(subject)
        if owner is None:
            return matcher.reject(self, subject) if self.attrs else FOUND
        return match_attributes(self, owner, subject, matcher)

    def __repr__(self) -> str:
        return f"{self.pattern}.has_attr({self.attrs})"


def match_attributes(
    pattern: CallPattern | AttrPattern,
    owner: Operation | OpName,
    subject: Subject,
    matcher: Matcher,
) -> Search:
    wanted = list(pattern.attrs.items())

    def step(index: int) -> Search:
        name, expected = wanted[index]
        value = attribute_of(owner, name)
        if value is MISSING:
            return matcher.reject(pattern, subject, f"no attribute '{name}'")
        if isinstance(expected, NamedPattern):
            if matcher.bindings.get(expected.name, value) == value:
                return matcher.bind(expected.name, value)
        elif value == plain_value(expected):
            return FOUND
        return matcher.reject(pattern, subject, lambda: f"{name}={value!r}")

    return in_turn(len(wanted), step)


def plain_value(value: Any) -> Any:
    """An attribute's value in the form in which it is read off an op."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(map(plain_value, value))
    return decode(value) if isinstance(value, Attribute) else value


def _type_of(subject: Subject) -> Attribute:
    if isinstance(subject, Fields):
        return relay.tuple_type(value.type for value in subject.values)
    if isinstance(subject, SSAValue):
        return subject.type
    return subject.function_type if isinstance(subject, relay.FunctionOp) else relay.UNKNOWN


@dataclass(eq=False, repr=False)
class TypeTestPattern(RefinedPattern):
    """A pattern with a test of its subject's type."""

    def accepts(self, type_: Attribute) -> bool:
        raise NotImplementedError

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        type_ = _type_of(subject)
        if self.accepts(type_):
            return FOUND
        return matcher.reject(
            self, subject, lambda: f"{describe_subject(subject)} of type {relay.describe(type_)}"
        )


@dataclass(eq=False, repr=False)
class TypePattern(TypeTestPattern):
    """A value whose type says all that `type` says. What `type` leaves unknown may be anything."""

    type: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(getattr(self.type, "attr", self.type), Attribute):
            raise TenloomError(f"expected a type, not {self.type!r}", caller_location())

    @property
    def attr(self) -> Attribute:
        return getattr(self.type, "attr", self.type)

    def accepts(self, type_: Attribute) -> bool:
        return _implies(type_, self.attr)

    def __repr__(self) -> str:
        return f"{self.pattern}.has_type({relay.describe(self.attr)})"


def _implies(found: Attribute, wanted: Attribute) -> bool:
    if wanted in (found, relay.UNKNOWN):
        return True
    if not (is_graph_type(found) and is_graph_type(wanted)):
        return False
    if is_tensor(found) and is_tensor(wanted):
        if relay.tensor_parts(wanted)[1] not in (None, relay.tensor_parts(found)[1]):
            return False
    elif type(found) is not type(wanted) or len(parts(found)) != len(parts(wanted)):
        return False
    shape = relay.shape_of(wanted)
    fits = shape is None or shape_fits(relay.shape_of(found), shape)
    return fits and all(map(_implies, parts(found), parts(wanted)))


def shape_fits(found: relay.Shape | None, wanted: relay.Shape) -> bool:
    """Whether the sizes are equal as polynomials, wherever `wanted` has no `?`."""
    if found is None or len(found) != len(wanted):
        return False
    return all(want in (relay.ANY, have) for have, want in zip(found, wanted, strict=True))


def pattern_shape(dims: Sequence[Any]) -> relay.Shape:
    """Sizes as expressions. None stands for any size."""
    if isinstance(dims, str) or not hasattr(dims, "__iter__"):
        raise TenloomError(f"a shape is a sequence of sizes, not {dims!r}", caller_location())
    return as_shape(relay.ANY if dim is None or repr(dim) == "?" else dim for dim in dims)


def show_shape(shape: relay.Shape) -> str:
    return f"[{', '.join('?' if dim == relay.ANY else str(dim) for dim in shape)}]"


@dataclass(eq=False, repr=False)
class DataTypePattern(TypeTestPattern):
    """A tensor of this dtype, or a scalar of it."""

    dtype: Any

    def __post_init__(self) -> None:
        self.dtype = canonical_dtype(self.dtype)
        super().__post_init__()

    def accepts(self, type_: Attribute) -> bool:
        return type_ == element_type(self.dtype) or relay.tensor_parts(type_)[1] == self.dtype

    def __repr__(self) -> str:
        return f"{self.pattern}.has_dtype({self.dtype!r})"


@dataclass(eq=False, repr=False)
class ShapePattern(TypeTestPattern):
    """A tensor of this shape. A symbol matches only the symbol of its name."""

    shape: Any

    def __post_init__(self) -> None:
        self.shape = pattern_shape(self.shape)
        super().__post_init__()

    def accepts(self, type_: Attribute) -> bool:
        return shape_fits(relay.tensor_parts(type_)[0], self.shape)

    def __repr__(self) -> str:
        return f"{self.pattern}.has_shape({show_shape(self.shape)})"


@dataclass(eq=False, repr=False)
class SameShapePattern(RefinedPattern):
    """A tensor whose shape is provably that of others, which the rest of the pattern binds."""

    others: list[DFPattern]

    def __post_init__(self) -> None:
        require_patterns(self.pattern, *self.others)
        mention(self, always=True)

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        shape = relay.shape_of(_type_of(subject))
        is_known = shape is not None and relay.ANY not in shape

        def check() -> bool:
            for other in self.others:
                bound = matcher.bindings.get(other)
                if bound is None:
                    return bool(matcher.reject(self, subject, f"no value for {other}"))
                if bound != subject and not (is_known and shape == relay.shape_of(_type_of(bound))):
                    types = " and ".join(relay.describe(_type_of(it)) for it in (subject, bound))
                    return bool(matcher.reject(self, subject, types))
            return True

        return matcher.postpone(check)

    def __repr__(self) -> str:
        return f"{self.pattern}.same_shape_as({', '.join(map(repr, self.others))})"


@dataclass(eq=False, repr=False)
class OneUserPattern(RefinedPattern):
    """A value that one op uses, so that a rewrite of that op does not compute it twice."""

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        users = matcher.consumers(subject) if isinstance(subject, SSAValue) else iter(())
        first = next(users, None)
        if first is not None and all(user is first for user in users):
            return FOUND
        count = "no user" if first is None else "several users"
        return matcher.reject(self, subject, lambda: f"{describe_subject(subject)} with {count}")

    def __repr__(self) -> str:
        return f"{self.pattern}.has_one_user()"


@dataclass(eq=False, repr=False)
class DominatorPattern(DFPattern):
    """A `child` that every use of a `parent` leads to, through ops that each match `path`."""

    parent: DFPattern
    path: DFPattern
    child: DFPattern

    def __post_init__(self) -> None:
        require_patterns(self.parent, self.path, self.child)
        mention(self)

    @property
    def aspects(self) -> Sequence[Pattern]:
        return (self.child,)

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        for _ in matcher.match(self.child, subject):
            if (child := matcher.definition(subject)) is None:
                continue
            for value in ancestors(child, self.path, matcher):
                for _ in matcher.match(self.parent, value):
                    between = ops_between(value, child, self.path, matcher)
                    if isinstance(between, Operation):
                        found = f"a way from the parent to {describe_subject(between)}"
                        matcher.reject(self, subject, found)
                    else:
                        yield from matcher.bind((self, "between"), between)

    def needs(self) -> list[frozenset[Feature]]:
        return self.child.needs()

    def __repr__(self) -> str:
        return f"dominates({self.parent}, {self.path}, {self.child})"
