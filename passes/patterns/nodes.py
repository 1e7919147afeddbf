"""`DFPattern`, and the patterns that its methods make: calls, logic, and further conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass
from typing import Any, Self

from numpy.typing import DTypeLike
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, SSAValue

from ...dialects import relay
from ...dialects.dtypes import canonical_dtype, element_type
from ...dialects.text import print_module
from ...runtime.callers import as_dict, as_list, misuse, require_function, require_name, unexpected
from ...runtime.forking import cached_property
from .calls import Call, match_attributes
from .context import Chainable, duplicate, mention
from .dominance import match_parent
from .explanation import Explanation
from .matcher import FOUND, Feature, Matcher, Pattern, Search, Spelling, fields_of
from .matchings import Matchings, matched_ops
from .partition import partition_locally
from .subjects import OpName, Subject, describe_subject, edit_copy, full_op_name, unwrap
from .type_tests import (
    implies,
    match_binding_sizes,
    pattern_shape,
    reject_type,
    shape_fits,
    show_shape,
    type_of,
)


@dataclass(eq=False, repr=False)
class DFPattern(Pattern, Chainable):
    """A pattern for one value and, through its children, for what computes it."""

    def __post_init__(self) -> None:
        held = [getattr(self, it.name) for it in fields_of(type(self)) if it.type == "DFPattern"]
        require_patterns(*held)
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
            return dict(Matchings(matcher.bindings, wrap))
        return None

    def explain(self, expr: object) -> Explanation:
        """Why `expr` does not match: the sub-pattern that fails, and what is there."""
        subject, _ = unwrap(expr)
        matcher = Matcher(subject, explaining=True)
        if any(True for _ in matcher.solutions(self, subject)):
            return Explanation(True, subject)
        return Explanation.of(matcher.nearest)

    def __call__(
        self,
        *args: DFPattern | None,
        varg_default_wildcard: bool = False,
        add_constraint: bool = True,
    ) -> CallPattern:
        """A call of what this matches. The one argument None stands for any arguments."""
        if len(args) == 1 and args[0] is None:
            args, varg_default_wildcard = (), True
        patterns = require_patterns(*args)
        return CallPattern(self, patterns, varg_default_wildcard, add_constraint=add_constraint)

    def __or__(self, other: DFPattern) -> OrPattern:
        return OrPattern(self, other)

    def __and__(self, other: DFPattern) -> AndPattern:
        return AndPattern(self, other)

    def __invert__(self) -> NotPattern:
        return NotPattern(self)

    def named(self, name: str) -> NamedPattern:
        """The same pattern, whose value a rule receives as its parameter `name`."""
        return NamedPattern(self, name)

    def has_attr(self, attrs: Mapping[str, object]) -> AttrPattern:
        return AttrPattern(self, attrs)

    def has_type(self, type_: object) -> TypePattern:
        return TypePattern(self, type_)

    def has_struct_info(self, struct_info: object) -> StructInfoPattern:
        return StructInfoPattern(self, struct_info)

    def has_dtype(self, dtype: DTypeLike) -> DataTypePattern:
        return DataTypePattern(self, dtype)

    def has_shape(self, shape: Sequence[object]) -> ShapePattern:
        return ShapePattern(self, shape)

    def has_one_user(self) -> OneUserPattern:
        return OneUserPattern(self)

    def same_shape_as(self, *others: DFPattern) -> SameShapePattern:
        return SameShapePattern(self, list(others))

    def optional(self, extend: Callable[[DFPattern], DFPattern]) -> OrPattern:
        """`extend(self)` if that matches, or else this pattern alone."""
        require_function(extend, "the optional part")
        return OrPattern(extend(self), self)

    def dominates(self, parent: DFPattern, path: DFPattern | None = None) -> DominatorPattern:
        return DominatorPattern(parent, path or WildcardPattern(), self)

    def partition(
        self,
        expr: object,
        attrs: Mapping[str, object] | None = None,
        check: Callable[[Any], object] | None = None,
    ) -> Any:
        """A copy of `expr` in which each match that `check` accepts calls a local function."""
        given = as_dict(attrs, "attributes")
        return edit_copy(expr, lambda op, wrap: partition_locally(op, self, given, check, wrap))

    def mlir(self, name: str = "pattern") -> str:
        """The pattern in the `dpl` dialect."""
        from .to_dpl import to_dpl

        return print_module(to_dpl(self, name))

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


def require_patterns(*items: object) -> list[DFPattern]:
    """`items`, which a user has passed as patterns."""
    patterns: list[DFPattern] = []
    for item in items:
        if isinstance(item, int | float):
            raise unexpected(item, "a pattern", f"for a constant, use is_const({item})")
        if not isinstance(item, DFPattern):
            notes = ["wrap an expression in is_expr(...)"] if hasattr(item, "ssa") else []
            raise unexpected(item, "a pattern", *notes)
        patterns.append(item)
    return patterns


class WildcardPattern(DFPattern):
    """Anything."""

    dpl_op = "wildcard"
    _target: DFPattern | None = None

    def redirect_to(self, pat: DFPattern) -> None:
        """Stand for a match of `pat`, which may hold this wildcard. Each level binds afresh."""
        (self._target,) = require_patterns(pat)

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        if self._target is None:
            return FOUND
        if (key := (self._target, subject)) not in matcher.recursions:
            matcher.recursions[key] = None  # Coming back here without a step is no match.
            try:
                matcher.recursions[key] = matcher.first_match(*key, {})
            except RecursionError:
                raise misuse("a recursive pattern is matched too many levels deep") from None
        if (inner := matcher.recursions[key]) is None:
            return matcher.reject(self._target, subject)
        return matcher.bind((self, "between"), matched_ops(inner))

    def spelling(self) -> Spelling:
        if self._target is not None:
            raise misuse("a recursive pattern has no spelling in the dpl dialect")
        return super().spelling()

    def __repr__(self) -> str:
        return "*"


@dataclass(eq=False, repr=False)
class OpPattern(DFPattern):
    """An op of any dialect, as a callee."""

    name: str

    def __post_init__(self) -> None:
        self.name = full_op_name(self.name)

    @cached_property
    def operators(self) -> Mapping[str, Pattern] | None:
        return {self.name: self}

    def checked_attributes(self, attrs: Mapping[str, object]) -> dict[str, Any]:
        """`attrs` in the operator's own form. One that it lacks could never match."""
        kind, checked = relay.find_operator(self.name), dict(attrs)
        if kind is None:
            return checked
        for name, value in attrs.items():
            if name not in kind.attribute_defs:
                note = f"it has {', '.join(kind.attribute_defs) or 'none'}"
                raise misuse(f"{self} has no attribute '{name}'", note)
            if not isinstance(value, DFPattern):
                checked[name] = kind.attribute_defs[name].convert(value)
        return checked

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        if isinstance(subject, OpName) and subject.name == self.name:
            return FOUND
        return matcher.reject(self, subject)

    def spelling(self) -> Spelling:
        return Spelling("operator", properties={"op_name": repr(self)})

    def __repr__(self) -> str:
        return self.name.removeprefix("relay.")


@dataclass(eq=False, repr=False)
class CallPattern(Call, DFPattern):
    """An op or a call, with these arguments and at least these attributes."""

    add_constraint: InitVar[bool] = True

    def __post_init__(self, add_constraint: bool) -> None:
        if self.args is None:
            self.args, self.varg_default_wildcard = [], True
        self.args = as_list(self.args, "patterns")
        require_patterns(self.op, *self.args)
        mention(self, always=add_constraint)


@dataclass(eq=False, repr=False)
class PairPattern(DFPattern):
    """A pattern made of two."""

    left: DFPattern
    right: DFPattern


class OrPattern(PairPattern):
    """Either pattern. The left one is tried first."""

    dpl_op = "or"

    @property
    def alternatives(self) -> Sequence[Pattern]:
        return self.left, self.right

    @cached_property
    def operators(self) -> Mapping[str, Pattern] | None:
        """If this is a choice among ops, each by its name, so that a long one costs one lookup."""
        left, right = self.left.operators, self.right.operators
        return {**right, **left} if left and right else None

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        if self.operators and isinstance(subject, OpName) and subject.name in self.operators:
            yield from matcher.match(self.operators[subject.name], subject)
            return
        yield from matcher.match(self.left, subject)
        yield from matcher.match(self.right, subject)

    def needs(self) -> list[frozenset[Feature]]:
        left, right = self.left.needs(), self.right.needs()
        return [left[0] | right[0]] if left and right else []

    def __repr__(self) -> str:
        return f"({self.left} | {self.right})"


class AndPattern(PairPattern):
    """Both patterns."""

    dpl_op = "and"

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

    dpl_op = "not"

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

    def __post_init__(self) -> None:
        require_name(self.name, "a capture")
        super().__post_init__()

    @property
    def capture(self) -> str | None:
        return self.name

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        if matcher.bindings.get(self.name, subject) != subject:
            return matcher.reject(self, subject, f"another value than the first {self.name}")
        return matcher.bind(self.name, subject)

    def spelling(self) -> Spelling:
        return Spelling("named", [self.pattern], {"label": self.name})

    def __repr__(self) -> str:
        is_bare = isinstance(self.pattern, WildcardPattern)
        return self.name if is_bare else f"({self.name} := {self.pattern})"


@dataclass(eq=False, repr=False)
class AttrPattern(RefinedPattern):
    """An op or function with these attributes. A capture or wildcard as a value takes any."""

    attrs: Mapping[str, object]

    def __post_init__(self) -> None:
        self.attrs = as_dict(self.attrs, "attributes")
        super().__post_init__()

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        owner = subject if isinstance(subject, OpName) else matcher.definition(subject)
        if owner is None:
            return matcher.reject(self, subject) if self.attrs else FOUND
        return match_attributes(self, self.attrs, owner, subject, matcher)

    def spelling(self) -> Spelling:
        return Spelling("has_attr", [self.pattern], attrs=self.attrs)

    def __repr__(self) -> str:
        return f"{self.pattern}.has_attr({self.attrs})"


class TypeTestPattern(RefinedPattern):
    """A pattern with a test of its subject's type."""

    def accepts(self, type_: Attribute) -> bool:
        raise NotImplementedError

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        return FOUND if self.accepts(type_of(subject)) else reject_type(self, subject, matcher)


@dataclass(eq=False, repr=False)
class TypePattern(TypeTestPattern):
    """A value whose type says all that `type` says. What `type` leaves unknown may be anything."""

    type: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.attr, Attribute):
            raise misuse(f"expected a type, not {self.type!r}")

    @property
    def attr(self) -> Attribute:
        return getattr(self.type, "attr", self.type)

    def accepts(self, type_: Attribute) -> bool:
        return implies(type_, self.attr)

    def spelling(self) -> Spelling:
        return Spelling("has_type", [self.pattern], {"type": self.attr})

    def __repr__(self) -> str:
        return f"{self.pattern}.has_type({relay.describe(self.attr)})"


class StructInfoPattern(TypePattern):
    """As `TypePattern`, but a symbol stands for any size: the same one throughout a match."""

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        return match_binding_sizes(self, self.attr, subject, matcher)

    def spelling(self) -> Spelling:
        return Spelling("has_type", [self.pattern], {"type": self.attr, "binding": UnitAttr()})

    def __repr__(self) -> str:
        return f"{self.pattern}.has_struct_info({relay.describe(self.attr)})"


@dataclass(eq=False, repr=False)
class DataTypePattern(TypeTestPattern):
    """A tensor of this dtype, or a scalar of it."""

    dtype: Any

    def __post_init__(self) -> None:
        self.dtype = canonical_dtype(self.dtype)
        super().__post_init__()

    def accepts(self, type_: Attribute) -> bool:
        return type_ == element_type(self.dtype) or relay.tensor_parts(type_)[1] == self.dtype

    def spelling(self) -> Spelling:
        return Spelling("has_dtype", [self.pattern], {"type": element_type(self.dtype)})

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

    def spelling(self) -> Spelling:
        return Spelling("has_shape", [self.pattern], {"sizes": relay.ShapeType(self.shape)})

    def __repr__(self) -> str:
        return f"{self.pattern}.has_shape({show_shape(self.shape)})"


@dataclass(eq=False, repr=False)
class SameShapePattern(RefinedPattern):
    """A tensor whose shape is provably that of others, which the rest of the pattern binds."""

    others: list[DFPattern]

    dpl_op = "same_shape"

    def __post_init__(self) -> None:
        require_patterns(self.pattern, *self.others)
        mention(self, always=True)

    def refine(self, subject: Subject, matcher: Matcher) -> Search:
        shape = relay.shape_of(type_of(subject))
        is_known = shape is not None and relay.ANY not in shape

        def check() -> bool:
            for other in self.others:
                bound = matcher.bindings.get(other)
                if bound is None:
                    return bool(matcher.reject(self, subject, f"no value for {other}"))
                if bound != subject and not (is_known and shape == relay.shape_of(type_of(bound))):
                    types = " and ".join(relay.describe(type_of(it)) for it in (subject, bound))
                    return bool(matcher.reject(self, subject, types))
            return True

        return matcher.postpone(check)

    def __repr__(self) -> str:
        return f"{self.pattern}.same_shape_as({', '.join(map(repr, self.others))})"


class OneUserPattern(RefinedPattern):
    """A value that one op uses, so that a rewrite of that op does not compute it twice."""

    dpl_op = "one_user"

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
    """A `child` that every use of a `parent` leads to, through ops that each match `path`.

    What else the child and those ops take must be variables or constants.
    """

    parent: DFPattern
    path: DFPattern
    child: DFPattern

    dpl_op = "dominates"

    @property
    def aspects(self) -> Sequence[Pattern]:
        return (self.child,)

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        for _ in matcher.match(self.child, subject):
            yield from match_parent(self, self.parent, self.path, subject, matcher)

    def needs(self) -> list[frozenset[Feature]]:
        return self.child.needs()

    def __repr__(self) -> str:
        return f"dominates({self.parent}, {self.path}, {self.child})"
