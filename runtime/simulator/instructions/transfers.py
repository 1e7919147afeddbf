"""Loads, stores, atomics and asynchronous copies."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ..access import Access, resolve
from ..decoding import BITS, BYTES, FLOATS, INTEGERS, PAIRS, TYPES, Decoder, Definition, Register
from ..kernel import Action
from ..lanes import Array, Function, joined, pieces, selected, smallest, stacked
from ..memory import WIDEST_ACCESS
from ..syntax import Name
from ..threads import Copy, Threads

_SPACES = {
    **{name: name for name in ("global", "shared", "local", "param")},
    "const": "global",
    "shared::cta": "shared",
    "param::entry": "param",
    "param::func": "param",
}
# Instructions take effect in order and there is no cache, so none of these changes anything.
_ORDERINGS = ("weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc")
_SCOPES = ("cta", "gl", "gpu", "sys")
_HINTS = (
    *("ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "L1", "L2"),
    *(f"L1::{hint}" for hint in ("evict_first", "evict_last", "evict_normal", "no_allocate")),
    *(f"L2::{size}B" for size in (64, 128, 256)),
)


def take_space(op: Decoder) -> str | None:
    """The space that an address is in, or None for a generic address."""
    while op.take(*_ORDERINGS, *_SCOPES, *_HINTS):
        pass
    return _SPACES.get(op.take(*_SPACES) or "")


def load(
    threads: Threads,
    space: str | None,
    addresses: Array,
    width: int,
    mask: Array,
    used: Sequence[range],
    word: int = 1,
    is_speculative: bool = False,
) -> Array:
    """Each thread's `width` bytes, as one opaque value.

    Only the `used` spans are checked, and in them one good byte vouches for its `word`.
    """
    values = None
    length = used[-1].stop - word + 1
    for access in resolve(threads, "read", space, addresses, width, mask, length):
        access.tally()
        if not is_speculative:
            for part in map(access.part, used):
                part.check_order()
                part.require_written(word=word)
        values = access.fetch() if values is None else np.where(access.mask, access.fetch(), values)
    return np.zeros((1, 1), f"V{width}") if values is None else values


def _vector(op: Decoder) -> tuple[str, int, int]:
    """The type of the elements that are moved, their number, and their bytes in all."""
    type_ = op.require(*BYTES, *BITS, *INTEGERS, "f32", "f64")
    count = int((op.take("v2", "v4", "v8") or "v1")[1:])
    if (width := count * TYPES[type_].itemsize) > WIDEST_ACCESS:
        raise op.error(f"it moves more than {WIDEST_ACCESS} bytes")
    return type_, count, width


def _ld(op: Decoder) -> Action:
    """Compilers load what a program does not, where that cannot fault, and never use the value.

    They fill the gaps in a vector or in a word of narrow values, and hoist loads out of conditions
    and loops. Where PTX has no lines, any load of a local may be a hoisted one.
    """
    space, (type_, count, width) = take_space(op), _vector(op)
    target, source = op.operands(2)
    elements, size = op.elements(target, count), width // count
    address, write = op.address(source), op.writers(elements, type_)
    registers = [op.lookup(each.text) if isinstance(each, Name) else None for each in elements]
    word = size if type_ == "b32" else 1

    @functools.cache
    def is_speculative() -> bool:
        is_unmarked = op.instruction.position is None and space == "local"
        # A branch that became a `selp` leaves its load with the branch's line.
        is_optional = all(isinstance(it, Register) and it.readers == {"selp"} for it in registers)
        return op.instruction.is_moved or is_unmarked or (is_optional and space != "global")

    @functools.cache
    def used() -> list[range]:
        """Like the above, this is known only once the whole kernel has been decoded."""
        read = [n for n, it in enumerate(registers) if isinstance(it, Register) and it.readers]
        spans = [range(n * size, (n + 1) * size) for n in read]
        return spans if 0 < len(read) < count else [range(width)]

    def run(threads: Threads) -> None:
        addresses, mask = address(threads), threads.active
        values = load(threads, space, addresses, width, mask, used(), word, is_speculative())
        write(threads, pieces(values, TYPES[type_]))

    return run


def _st(op: Decoder) -> Action:
    space, (type_, count, width) = take_space(op), _vector(op)
    target, source = op.operands(2)
    address, read = op.address(target), op.readers(op.elements(source, count), type_)

    def run(threads: Threads) -> None:
        values = joined(stacked(read(threads)), f"V{width}")
        for access in resolve(threads, "write", space, address(threads), width, threads.active):
            access.tally()
            access.store(values)

    return run


COMBINERS: dict[str, Function] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_UPDATES: dict[str, Function] = {
    **COMBINERS,
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
    "inc": lambda old, bound: np.where(old >= bound, 0, old + 1),
    "dec": lambda old, bound: np.where((old == 0) | (old > bound), bound, old - 1),
}


def _atomic(op: Decoder) -> Action:
    """`atom` gives the old value, and `red` does not."""
    space, name = take_space(op), op.require(*_UPDATES)
    type_ = op.require(*BITS, *INTEGERS, *(FLOATS if name == "add" else ()))
    op.take("noftz")
    dtype, raw = TYPES[type_], f"b{8 * TYPES[type_].itemsize}"
    results = 1 if op.opcode == "atom" else 0
    operands = op.operands(results + (3 if name == "cas" else 2))
    place, *sources = operands[results:]
    address, read = op.address(place), op.readers(sources, raw if type_ in PAIRS else type_)
    write = op.writer(operands[0], raw) if results else None

    def add_pairs(old: Array, term: Array) -> Array:
        element = TYPES[PAIRS[type_]]
        return joined(pieces(old, element) + pieces(term, element), dtype)

    update = add_pairs if type_ in PAIRS else _UPDATES[name]

    def run(threads: Threads) -> None:
        old, width = np.zeros(threads.shape, dtype), dtype.itemsize
        for access in resolve(threads, "atomic", space, address(threads), width, threads.active):
            access.tally()
            access.check_order()
            access.require_written()
            _update_in_turn(access, update, read(threads), old)
        if write:
            write(threads, old.view(TYPES[raw]))

    return run


def _update_in_turn(access: Access, update: Function, arguments: list[Array], old: Array) -> None:
    """Round `n` applies the update of the `n`th thread at each address, and notes what it saw."""
    region = access.region
    memory = region.data.view(old.dtype).reshape(-1)
    cells = region.cells(region.data, access.offsets, access.width)
    everyone = np.arange(old.size).reshape(old.shape)
    cells, thread, *arguments = selected(access.mask, cells, everyone, *arguments)
    by_cell = np.argsort(cells, kind="stable")
    turn = np.arange(len(cells)) - np.searchsorted(cells[by_cell], cells[by_cell])
    by_turn = by_cell[np.argsort(turn, kind="stable")]
    for chosen in np.split(by_turn, np.cumsum(np.bincount(turn))[:-1]):
        old.flat[thread[chosen]] = seen = memory[cells[chosen]]
        memory[cells[chosen]] = update(seen, *(argument[chosen] for argument in arguments))


def _cp(op: Decoder) -> Action:
    op.require("async")
    step = op.take("commit_group", "wait_group", "wait_all")
    if step is None:
        return _start_copy(op)
    if step == "commit_group":
        op.operands(0)
        return _commit
    if step == "wait_all":
        op.operands(0)
        return lambda threads: _wait(threads, threads.committed + 1)
    pending = op.reader(op.operands(1)[0], "u32")
    return lambda threads: _wait(threads, threads.committed - pending(threads))


def _start_copy(op: Decoder) -> Action:
    """The target counts as uninitialised until the wait. Bytes past the source's size are zero."""
    if (take_space(op), take_space(op)) != ("shared", "global"):
        raise op.error("it copies only from .global to .shared")
    to, source, width, *rest = op.operands(4 if len(op.instruction.operands) > 3 else 3)
    if not isinstance(width, int) or width not in (4, 8, 16):
        raise op.error("it copies 4, 8 or 16 bytes")
    target, origin = op.address(to), op.address(source)
    read_length = op.reader(rest[0] if rest else width, "s32")

    def run(threads: Threads) -> None:
        length, mask = read_length(threads), threads.active
        if (culprits := mask & ((length < 0) | (length > width))).any():
            raise threads.fault("bounds", culprits, f"has a source size outside 0 to {width}")
        data = np.zeros((1, 1, width), np.uint8)
        readers = smallest(mask & (length > 0))
        needed = np.maximum(length, 1)
        for access in resolve(threads, "read", "global", origin(threads), width, readers, needed):
            access.tally()
            access.require_written(length)
            found = pieces(access.fetch(), np.uint8)
            is_copied = access.mask[..., None] & (np.arange(width) < length[..., None])
            data = np.where(is_copied, found, data)
        for access in resolve(threads, "write", "shared", target(threads), width, mask):
            access.tally()
            access.check_order()
            access.region.mark(access.offsets, width, access.mask, written=False)
            land = _landing(access, joined(data, f"V{width}"), threads.site)
            threads.copies.append(Copy(threads.committed, access.mask, land))

    return run


def _landing(access: Access, values: Array, site: int) -> Callable[[Array], None]:
    def land(mask: Array) -> None:
        access.threads.site = site
        access._replace(mask=mask).store(values)

    return land


def _commit(threads: Threads) -> None:
    threads.committed = smallest(threads.committed + threads.active)


def _wait(threads: Threads, groups: Array) -> None:
    """Complete the copies of each active thread's first `groups` groups."""
    remaining: list[Copy] = []
    for copy in threads.copies:
        due = copy.mask & threads.active & (copy.group < groups)
        if due.any():
            copy.land(smallest(due))
        if (later := copy.mask & ~due).any():
            remaining.append(copy._replace(mask=later))
    threads.copies = remaining


def _no_effect(op: Decoder) -> Action:
    take_space(op)
    return lambda threads: None


def _trap(op: Decoder) -> Action:
    def run(threads: Threads) -> None:
        raise threads.fault("trap", threads.active, "traps")

    op.operands(0)
    return run


DEFINITIONS: dict[str, Definition] = {
    "ld": _ld,
    "ldu": _ld,
    "st": _st,
    "atom": _atomic,
    "red": _atomic,
    "cp": _cp,
    "membar": _no_effect,
    "fence": _no_effect,
    "prefetch": _no_effect,
    "trap": _trap,
}
