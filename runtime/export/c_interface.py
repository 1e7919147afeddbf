"""The C function for an entry: its declaration, and a body that calls the compiled code."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping, Sequence

from ..dtypes import DTYPES
from ..program import Entry
from ..shapes import Dim, fold_dim, format_shape
from ..signature import Parameter, leaves
from .c_state import CState

_HELPERS = {
    "//": "tenloom_floordiv",
    "%": "tenloom_mod",
    "min": "tenloom_min",
    "max": "tenloom_max",
}
_RESERVED = re.compile(
    # The keywords of C23 and C++26, and of their GNU dialects.
    r"alignas|alignof|and|asm|auto|bitand|bitor|bool|break|case|catch|char|class|compl|concept"
    r"|const|consteval|constexpr|constinit|continue|contract_assert|decltype|default|delete|do"
    r"|double|else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long"
    r"|mutable|namespace|new|noexcept|not|nullptr|operator|or|private|protected|public|register"
    r"|requires|restrict|return|short|signed|sizeof|static|static_assert|struct|switch|template"
    r"|this|thread_local|throw|true|try|typedef|typeid|typename|typeof|typeof_unqual|union|unsigned"
    r"|using|virtual|void|volatile|while|xor|(and|not|or|xor)_eq|co_(await|return|yield)"
    r"|(const|dynamic|reinterpret|static)_cast"
    # What compilers and the standard headers define.
    r"|errno|linux|unix|I|NULL|EOF|NAN|INFINITY|complex|stdin|stdout|stderr|\w+_t"
    r"|[A-Z][A-Z0-9_]*_(MIN|MAX|WIDTH|C)|TENLOOM_\w+_H"
)


def identifier(name: str, taken: Container[str] = ()) -> str:
    """The name nearest to `name` that C and C++ allow and that is not taken."""
    name = re.sub(r"[^A-Za-z0-9_]", "_", name)
    if not re.match(r"[A-Za-z]", name) or f"{name}_".startswith("tenloom_"):
        name = "v" + name
    while name in taken or _RESERVED.fullmatch(name):
        name += "_"
    return name


class CFunction:
    """Takes each symbolic size, then the entry's arguments and outputs, then its results.

    A state comes before all those. `state_names` are the names of its type and its functions.
    """

    def __init__(self, name: str, entry: Entry, state_names: Sequence[str] = ()) -> None:
        self.name = name
        self.entry = entry
        signature, parameters = entry.signature, entry.signature.parameters
        self._taken = {"state", "capacity", *state_names} if signature.kept else set[str]()
        self._state_sizes = {symbol: self._fresh(symbol) for symbol in signature.state_symbols}
        sizes = [*self._state_sizes.values()]
        self.state = CState(name, signature, state_names, sizes) if signature.kept else None
        self._held = self.state.symbols("tenloom_held") if self.state else {}
        self._names = [self._fresh(parameter.label) for parameter in parameters]
        self._scalars = {p.name: n for p, n in self._named() if p.kind == "scalar"}
        free = [symbol for symbol in signature.symbols if symbol not in self._scalars | self._held]
        self._sizes: dict[object, str] = {symbol: self._fresh(symbol) for symbol in free}
        for parameter, own in self._named():
            for axis, dim in enumerate(parameter.shape):
                if dim is None and parameter.is_argument:
                    self._sizes[own, axis] = self._fresh(f"{own}_dim{axis}")
        self._shapes = {
            own: self._fresh(f"{own}_shape")
            for parameter, own in self._named()
            if parameter.kind == "result" and parameter.shape
        }

    def _fresh(self, name: str) -> str:
        self._taken.add(name := identifier(name, self._taken))
        return name

    def _named(self) -> list[tuple[Parameter, str]]:
        return list(zip(self.entry.signature.parameters, self._names, strict=True))

    def prototype(self) -> str:
        declared = [f"int64_t {size}" for size in self._sizes.values()]
        if self.state:
            declared.insert(0, f"{self.state.names['state']} *state")
        for parameter, name in self._named():
            type_ = DTYPES[parameter.dtype].c
            forms = {"input": f"const {type_} *", "scalar": f"{type_} ", "result": f"{type_} **"}
            if parameter.kind != "weight" and not parameter.is_kept:
                declared.append(forms.get(parameter.kind, f"{type_} *") + name)
            if name in self._shapes:
                declared.append(f"int64_t {self._shapes[name]}[{len(parameter.shape)}]")
        return f"const char *{self.name}({', '.join(declared) or 'void'})"

    def declaration(self) -> str:
        lines = [
            f"{name}: {parameter.kind}, {parameter.dtype} {format_shape(parameter.shape)}"
            for parameter, name in self._named()
            if parameter.kind != "weight" and not parameter.is_kept
        ]
        if returned := [self._names[leaf] for leaf in leaves(self.entry.signature.returns)]:
            lines.append(f"In Python it returns {', '.join(returned)}.")
        comment = "".join(f" * {line}\n" for line in lines)
        state = f"{self.state.declarations()}\n" if self.state else ""
        return f"{state}/*\n{comment} */\n{self.prototype()};\n"

    def definition(self, native: str, weights: str) -> str:
        """The body, given the C names of the compiled entry and of its table of weights."""
        passed = [(p, name) for p, name in self._named() if p.kind not in ("weight", "result")]
        results = [(p, name) for p, name in self._named() if p.kind == "result"]
        addresses = [self._address(*it) for it in passed]
        dims = [self._dim(name, *dim) for p, name in passed for dim in enumerate(p.shape)]
        slots = sum(1 + len(parameter.shape) for parameter, _ in results)
        lines = [
            f"const void *tenloom_arguments[] = {{{', '.join([*addresses, '0'])}}};",
            f"const int64_t tenloom_shapes[] = {{{', '.join([*dims, '0'])}}};",
            f"int64_t tenloom_results[{slots + 1}] = {{0}};",
            f"const char *tenloom_error = tenloom_check(tenloom_shapes, {len(dims)});",
            "if (!tenloom_error)",
            f"  tenloom_error = {native}(tenloom_arguments, tenloom_shapes, {weights}, "
            "tenloom_results);",
            *self._deliver(results),
            "return tenloom_error;",
        ]
        services = ""
        if self.state:
            lines = self._around_state(lines)
            services = self.state.definitions(weights, lambda it: _size(it, self._state_sizes))
        body = "".join(f"  {line}\n" for line in lines)
        return f"{services}{self.prototype()} {{\n{body}}}\n"

    def _address(self, parameter: Parameter, name: str) -> str:
        if parameter.is_kept:
            return f"tenloom_held->tensors[{self.entry.signature.kept.index(parameter)}].data"
        return f"&{name}" if parameter.kind == "scalar" else name

    def _around_state(self, body: Sequence[str]) -> list[str]:
        """Make room in the caches first, and undo what a call that fails did to the spares."""
        lengths = self.entry.signature.of_kind("length")
        rows = _size(lengths[0].next, self._symbols()) if lengths else "0"
        return [
            "tenloom_state *tenloom_held = (tenloom_state *)state;",
            'if (!tenloom_held) return "the state is NULL";',
            f"if (tenloom_reserve(tenloom_held, {rows})) return tenloom_no_room;",
            *body[:-1],
            "if (tenloom_error) tenloom_restore_spares(tenloom_held);",
            body[-1],
        ]

    def _symbols(self) -> dict[object, str]:
        return self._sizes | self._scalars | self._held

    def _deliver(self, results: list[tuple[Parameter, str]]) -> Iterator[str]:
        slot = 0
        for parameter, name in results:
            yield f"*{name} = tenloom_deliver(tenloom_results[{slot}], tenloom_error);"
            for axis in range(len(parameter.shape)):
                yield f"{self._shapes[name]}[{axis}] = tenloom_results[{slot + 1 + axis}];"
            slot += 1 + len(parameter.shape)

    def _dim(self, array: str, axis: int, dim: Dim) -> str:
        return self._sizes[array, axis] if dim is None else _size(dim, self._symbols())


def _size(dim: Dim, symbols: Mapping[object, str] | Mapping[str, str]) -> str:
    """A dimension as a C expression, given one for each symbol."""

    def leaf(atom: int | str) -> str:
        return f"(int64_t){atom if isinstance(atom, int) else symbols[atom]}"

    def combine(operator: str, lhs: str, rhs: str) -> str:
        helper = _HELPERS.get(operator)
        return f"{helper}({lhs}, {rhs})" if helper else f"({lhs} {operator} {rhs})"

    return fold_dim(dim, leaf, combine) if isinstance(dim, str) else str(dim)
