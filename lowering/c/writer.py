"""Writing a file of C, and in it a function: its lines, its names and what each value became."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from string import Template
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, NoneAttr, VectorType, f32
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ...dialects.text import error_at, located
from ...runtime.errors import TenloomError
from ...runtime.names import Names
from ..to_llvm.types import element, lanes, value_type
from .expressions import Expr, Range, call, cast, index_product, index_sum, integer
from .languages import Language, container_of, harmless, width_of
from .routines import CALLED, ROUTINES

_LINE = 100
_LONGEST_OPERAND = 72
"""A longer expression gets a variable, even if it is used once."""
_HEADERS = {
    **dict.fromkeys(("memcpy", "memmove"), "string.h"),
    **dict.fromkeys(("__half", "2half("), "cuda_fp16.h"),
    **dict.fromkeys(("__nv_bfloat16", "2bfloat16("), "cuda_bf16.h"),
    "NULL": "stddef.h",
    "tl_context": "stdlib.h",
    "timespec_get": "time.h",
}
"""By a piece of the code that needs each."""


class Buffer(NamedTuple):
    """A row-major memref. Its pointer and its sizes are constants or variables."""

    pointer: Expr
    type: str
    """What it points to, such as `const float`."""
    sizes: Sequence[Expr]

    def offset(self, indices: Sequence[Expr]) -> Expr:
        offset = integer(0)
        for size, index in zip(self.sizes, indices, strict=True):
            offset = index_sum(index_product(offset, size), index)
        return offset

    def at(self, offset: Expr) -> Expr:
        return Expr(f"{self.pointer}[{offset}]")

    def element(self, indices: Sequence[Expr]) -> Expr:
        return self.at(self.offset(indices))

    def pointing_to(self, type_: str) -> Expr:
        fits = type_ in (self.type, f"const {self.type}")
        return self.pointer if fits else cast(f"{type_} *", self.pointer)


Value = Expr | list[Expr] | Buffer
"""A vector is a list of its lanes."""
Printer = Callable[..., Value | None]
"""Takes a `Writer` and an op. It gives the op's one result, or else defines the results itself."""


class File:
    """What the functions of one file share."""

    def __init__(self, language: Language, printers: Mapping[str, Printer]) -> None:
        self.language = language
        self.printers = printers
        self.definitions: dict[str, str] = {}
        """Of the routines and types that are used, by name."""

    def routine(self, stem: str, tag: str = "", **parameters: object) -> str:
        """Define a routine if it is new, and give its name."""
        name = f"{stem}_{tag}" if tag else stem
        if name not in self.definitions:
            for called in CALLED.get(stem, ()):
                self.routine(called, tag, **parameters)
            text = Template(ROUTINES[stem]).substitute(parameters, name=name, tag=tag)
            self.definitions[name] = f"{self.language.routine} {text}"
        return name

    def apply(self, stem: str, type_: Attribute, *arguments: Expr) -> Expr:
        """A call of the routine `stem`, for values of a type."""
        bits, is_float = container_of(type_), not is_integer(type_)
        name = self.routine(
            stem,
            "i64" if isinstance(type_, IndexType) else str(type_),
            T=("float" if type_ == f32 else "double") if is_float else f"int{bits}_t",
            U=f"uint{bits}_t",
            W=f"uint{max(bits, 32)}_t",
            bits=bits,
            width=width_of(type_),
        )
        return call(name, *arguments)

    def fitted(self, x: Expr, type_: Attribute) -> Expr:
        """An integer of a width that C lacks is held with its sign extended."""
        return x if width_of(type_) in (1, container_of(type_)) else self.apply("wrap", type_, x)

    def text(self, sections: Iterable[str]) -> str:
        """The whole file, which includes only the headers that it needs."""
        body = "\n\n".join(filter(None, [*self.definitions.values(), *sections]))
        needed = [header for word, header in _HEADERS.items() if word in body]
        included = sorted({*self.language.headers, *needed})
        return "".join(f"#include <{header}>\n" for header in included) + f"\n{body}\n"


def is_integer(type_: Attribute) -> bool:
    return type_.name in ("index", "integer_type")


def shape_of(type_: Attribute) -> list[int | None]:
    """The sizes of a memref, with None for those that only the running program knows."""
    assert isinstance(type_, MemRefType)
    if not isinstance(type_.layout, NoneAttr):
        raise TenloomError(f"cannot print {type_} as C: use the default layout")
    return [None if size == DYNAMIC_INDEX else size for size in type_.get_shape()]


def _is_pure(op: Operation) -> bool:
    """Whether an op only computes or reads."""
    reads = op.name.endswith(("load", "gather", ".dim"))
    computes = op.name.startswith(("arith.", "math.", "vector.")) and bool(op.results)
    return reads or computes


class Writer:
    """One function's body. A value that is used once is written where it is used, if it can be."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.language = file.language
        self.values: dict[SSAValue, Value] = {}
        self.lines: list[str] = []
        self.depth = 1
        self._numbered = 0
        self._visible: dict[str, int | None] = {}
        """The names in scope, each with the line that declares it if nothing has read it yet."""

    def fail(self, condition: Expr, message: str) -> None:
        """Write what stops the function with `message`, where `condition` holds."""
        raise NotImplementedError

    def line(self, text: str, written: str = "") -> None:
        """`written` is a name that the line sets, which is not a use of it."""
        self.lines.append("  " * self.depth + text)
        for word in _words(text):
            if word in self._visible and word != written:
                self._visible[word] = None

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Names are free again afterwards. Those never read are marked, as C compilers ask."""
        outer = len(self._visible)
        yield
        while len(self._visible) > outer:
            name, unread = self._visible.popitem()
            if unread is not None:
                self.lines[unread] += f" (void){name};"

    @contextmanager
    def braces(self, head: str) -> Iterator[None]:
        """A compound statement. An `else` joins the closing brace before it."""
        self.line(f"{self.lines.pop().strip()} else {{" if head == "else" else f"{head} {{")
        self.depth += 1
        with self.scope():
            yield
        self.depth -= 1
        self.line("}")

    def name(self, hint: str | None) -> str:
        if hint is None:
            self._numbered += 1
        stem = harmless(hint or f"v{self._numbered}")
        name = Names(self._visible).fresh(stem)
        self._visible[name] = None
        return name

    def declare(self, hint: str | None, statement: Callable[[str], str]) -> str:
        name = self.name(hint)
        self.line(statement(name))
        self._visible[name] = len(self.lines) - 1
        return name

    def variable(self, type_: str, hint: str | None, initial: Expr | None = None) -> Expr:
        start = "" if initial is None else f" = {initial}"
        return Expr(self.declare(hint, lambda name: f"{declaration(type_, name)}{start};"))

    def assign(self, target: Expr, value: Expr, condition: Expr | None = None) -> None:
        guard = "" if condition is None else f"if ({condition}) "
        self.line(f"{guard}{target} = {value};", written=target.text.partition("[")[0])

    def kept(self, expr: Expr, type_: Attribute, hint: str | None = None) -> Expr:
        """`expr` in a form that may be repeated, and that later statements do not change."""
        if expr.is_cheap or expr.constant is not None or expr.text.isidentifier():
            return expr
        return self.variable(self.language.type_of(type_), hint, expr)._replace(range=expr.range)

    def short(self, expr: Expr, type_: Attribute) -> Expr:
        return expr if len(expr.text) <= _LONGEST_OPERAND else self.kept(expr, type_)

    def scalar(self, value: SSAValue) -> Expr:
        found = self.values[value]
        if not isinstance(found, Expr):
            raise TenloomError(f"expected a scalar, but found {value.type}")
        return found

    def scalars(self, values: Iterable[SSAValue]) -> list[Expr]:
        return [self.scalar(value) for value in values]

    def lanes(self, value: SSAValue) -> list[Expr]:
        found = self.values[value]
        return found if isinstance(found, list) else [self.scalar(value)]

    def buffer(self, value: SSAValue) -> Buffer:
        found = self.values[value]
        assert isinstance(found, Buffer)
        return found

    def part_types(self, type_: Attribute) -> list[str]:
        """The C types of the variables that hold a value."""
        if isinstance(type_, MemRefType):
            pointer = f"{self.language.type_of(type_.element_type)} *"
            return [pointer, *["int64_t"] * shape_of(type_).count(None)]
        count = lanes(value_type(type_)) if isinstance(type_, VectorType) else 1
        return [self.language.type_of(element(type_))] * count

    def parts(self, value: SSAValue) -> list[Expr]:
        if not isinstance(value.type, MemRefType):
            return self.lanes(value)
        buffer = self.buffer(value)
        pairs = zip(shape_of(value.type), buffer.sizes, strict=True)
        pointer = buffer.pointing_to(self.language.type_of(value.type.element_type))
        return [pointer, *(size for fixed, size in pairs if fixed is None)]

    def assemble(self, value: SSAValue, parts: Sequence[Expr]) -> None:
        """Define a value by its `parts`."""
        type_ = value.type
        if isinstance(type_, MemRefType):
            stored = self.language.type_of(type_.element_type)
            self.values[value] = Buffer(parts[0], stored, sizes_of(type_, parts[1:]))
        else:
            self.values[value] = list(parts) if isinstance(type_, VectorType) else parts[0]

    def number_parameter(self, value: SSAValue, name: str) -> list[str]:
        """Declare the parameters for a scalar or a vector. An `index` among them is a size."""
        type_, *others = self.part_types(value.type)
        known = Range.INDEX if isinstance(value.type, IndexType) else Range.DATA
        names = [name, *(self.name(name) for _ in others)]
        parts = [self.file.fitted(Expr(each, range=known), element(value.type)) for each in names]
        self.assemble(value, parts)
        return [declaration(type_, each) for each in names]

    def variables(self, values: Sequence[SSAValue]) -> list[Expr]:
        """Declare variables for values that are assigned later, and give all their parts."""
        declared: list[Expr] = []
        for value in values:
            parts = [self.variable(each, value.name_hint) for each in self.part_types(value.type)]
            self.assemble(value, parts)
            declared += parts
        return declared

    def transfer(self, targets: Sequence[Expr], values: Sequence[SSAValue]) -> None:
        """Assign all at once: a source that an earlier assignment would change is saved first."""
        sources = [part for value in values for part in self.parts(value)]
        types = [type_ for value in values for type_ in self.part_types(value.type)]
        moves: dict[Expr, Expr] = {}
        for target, source, type_ in zip(targets, sources, types, strict=True):
            if source.text != target.text:
                is_stale = not {each.text for each in moves}.isdisjoint(_words(source.text))
                moves[target] = self.variable(type_, None, source) if is_stale else source
        for target, source in moves.items():
            self.assign(target, source)

    def block(self, block: Block, leave: Callable[[Operation], None] | None = None) -> None:
        """Write a block's ops, and pass the last to `leave` if that is given."""
        inlined, unused = _plan(block)
        for op in block.ops:
            with located(op):
                if leave is not None and op is block.last_op:
                    leave(op)
                elif op not in unused:
                    self._write(op, op in inlined)

    def _write(self, op: Operation, is_inlined: bool) -> None:
        printer = self.file.printers.get(op.name)
        if printer is None:
            raise error_at(op, f"cannot print '{op.name}' as {self.language.name}")
        if (value := printer(self, op)) is None:
            return
        (result,) = op.results

        def settled(expr: Expr) -> Expr:
            if is_inlined or op.name == "arith.constant":
                return self.short(expr, element(result.type))
            return self.kept(expr, element(result.type), result.name_hint)

        if isinstance(value, list):
            once = {lane: settled(lane) for lane in dict.fromkeys(value)}
            value = [once[lane] for lane in value]
        self.values[result] = settled(value) if isinstance(value, Expr) else value

    def finish(self, head: str) -> str:
        return "\n".join([f"{head} {{", *self.lines, "}"])


def declaration(type_: str, name: str) -> str:
    return f"{type_}{name}" if type_.endswith("*") else f"{type_} {name}"


def const_if(is_const: bool, type_: str) -> str:
    return f"const {type_}" if is_const else type_


def listed(function: str, parameters: Sequence[str]) -> str:
    """The head of a function, with a line for each parameter if one line is too short."""
    head = f"{function}({', '.join(parameters) or 'void'})"
    return head if len(head) < _LINE else f"{function}(\n    " + ",\n    ".join(parameters) + ")"


def sizes_of(type_: Attribute, dynamic: Iterable[Expr]) -> list[Expr]:
    given = iter(dynamic)
    return [
        next(given)._replace(range=Range.NATURAL) if size is None else integer(size)
        for size in shape_of(type_)
    ]


def _words(code: str) -> list[str]:
    return re.findall(r'"[^"]*"|\w+', code)


def _plan(block: Block) -> tuple[set[Operation], set[Operation]]:
    """The ops to write inside their one user, as no effect lies between; and those to leave out."""
    inlined, unused = set[Operation](), set[Operation]()
    near = set[Operation]()
    for op in reversed(block.ops):
        if not _is_pure(op):
            # A loop would evaluate its bounds again and again, and a buffer keeps its sizes.
            keeps = any(isinstance(each.type, MemRefType) for each in op.results)
            near = set() if keeps or op.name == "scf.for" else {op}
            continue
        users = [
            use.operation for it in op.results for use in it.uses if use.operation not in unused
        ]
        if not users:
            unused.add(op)
        elif len(users) == 1 and users[0] in near and op.results[0].name_hint is None:
            inlined.add(op)
        near.add(op)
    return inlined, unused
