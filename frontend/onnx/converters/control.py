"""`If`, `Loop` and `Scan`, and the sequences and optionals that are known when compiling."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.relay.operators.validation import resolve_axis
from ....dialects.symbolic import ceildiv
from ....runtime.errors import TenloomError
from ...importing.arrays import (
    concatenate,
    flip,
    move_axis,
    reshape,
    split,
    squeeze,
    stack,
    take,
)
from ...importing.builder import require
from ...importing.flow import Step, branch, loop
from ...importing.folding import smaller
from ...importing.values import Value, constant, static
from ..node import Datum, Subgraph
from .table import converter


@converter("If")
def if_(condition: Value, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Datum, ...]:
    if condition.is_constant:
        return tuple((then_branch if condition.item() else else_branch).convert([]))
    branches = (lambda: then_branch.convert([])), (lambda: else_branch.convert([]))
    return tuple(branch(reshape(condition, ()), *branches))


@converter("Loop")
def loop_(
    count: Value | None, condition: Value | None, *initial: Value, body: Subgraph
) -> tuple[Value, ...]:
    def step(index: Value, carried: Sequence[Value]) -> Step:
        proceed, *outputs = body.convert([index, constant(True), *carried])
        # As in ONNX Runtime, the body can end a loop that was given no condition.
        return Step(outputs[: len(initial)], outputs[len(initial) :], reshape(proceed, ()))

    has_scan_outputs = len(body.proto.output) > 1 + len(initial)
    for deciding in (count, condition):
        if has_scan_outputs and count is not None and deciding is not None:
            deciding.prefer_known()
    limit, proceed = (it and reshape(it, ()) for it in (count, condition))
    return tuple(loop(limit, initial, step, proceed))


@converter("Scan")
def scan(
    *inputs: Value,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: list[int] | None,
    scan_input_directions: list[int] | None,
    scan_output_axes: list[int] | None,
    scan_output_directions: list[int] | None,
) -> tuple[Value, ...]:
    states = len(inputs) - num_scan_inputs
    sequences = [
        _in_direction(move_axis(sequence, _entry(scan_input_axes, i), 0), scan_input_directions, i)
        for i, sequence in enumerate(inputs[states:])
    ]
    length = sequences[0].shape[0]
    for sequence in sequences:
        require(sequence.shape[0], "==", length, "the inputs of Scan differ in length")

    def step(index: Value, carried: Sequence[Value]) -> Step:
        outputs = body.convert([*carried, *(take(sequence, index) for sequence in sequences)])
        return Step(outputs[:states], outputs[states:])

    results = loop(constant(length), inputs[:states], step)
    return *results[:states], *(
        move_axis(_in_direction(stacked, scan_output_directions, i), 0, _entry(scan_output_axes, i))
        for i, stacked in enumerate(results[states:])
    )


def _entry(attribute: list[int] | None, position: int) -> int:
    return attribute[position] if attribute else 0


def _in_direction(sequence: Value, directions: list[int] | None, position: int) -> Value:
    return flip(sequence, 0) if _entry(directions, position) else sequence


@converter("SequenceEmpty", ignore=("dtype",))
def sequence_empty() -> list[Value]:
    return []


@converter("SequenceConstruct")
def sequence_construct(*inputs: Value) -> list[Value]:
    return list(inputs)


@converter("SequenceLength")
def sequence_length(sequence: list[Value]) -> Value:
    return constant(len(sequence), "int64")


def _position(position: Value, length: int, last: int) -> int:
    if not -length <= position.item() <= last:
        raise TenloomError(f"position {position.item()} is outside a sequence of {length}")
    return position.item() + length if position.item() < 0 else position.item()


@converter("SequenceAt")
def sequence_at(sequence: list[Value], position: Value) -> Value:
    return sequence[_position(position, len(sequence), len(sequence) - 1)]


@converter("SequenceInsert")
def sequence_insert(sequence: list[Value], tensor: Value, position: Value | None) -> list[Value]:
    place = len(sequence) if position is None else _position(position, len(sequence), len(sequence))
    return [*sequence[:place], tensor, *sequence[place:]]


@converter("SequenceErase")
def sequence_erase(sequence: list[Value], position: Value | None) -> list[Value]:
    place = _position(position or constant(-1), len(sequence), len(sequence) - 1)
    return [*sequence[:place], *sequence[place + 1 :]]


@converter("ConcatFromSequence")
def concat_from_sequence(sequence: list[Value], *, axis: int, new_axis: int) -> Value:
    return stack(sequence, axis) if new_axis else concatenate(sequence, axis)


@converter("SplitToSequence")
def split_to_sequence(x: Value, sizes: Value | None, *, axis: int, keepdims: int) -> list[Value]:
    length = x.shape[resolve_axis(axis, x.ndim)]
    if sizes is not None and sizes.ndim:
        return split(x, axis, sizes.sizes())
    part = 1 if sizes is None else sizes.item()
    starts = range(0, part * static(ceildiv(length, part)), part)
    parts = split(x, axis, [smaller(part, length - start) for start in starts])
    return parts if keepdims or sizes is not None else [squeeze(it, axis) for it in parts]


@converter("Optional", ignore=("type",))
def optional(element: Datum) -> Datum:
    return element


@converter("OptionalHasElement")
def optional_has_element(element: Datum) -> Value:
    return constant(element is not None)


@converter("OptionalGetElement")
def optional_get_element(element: Datum) -> Datum:
    if element is None:
        raise TenloomError("the optional is empty")
    return element
