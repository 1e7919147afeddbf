"""The steps that plug-ins add to the pipeline, to lower dialects of their own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import ModuleOp

from ..dialects.plugins import lowerings
from .backend import Step


def awaits_lowering(module: ModuleOp) -> bool:
    """Whether `module` holds an op of a dialect that a plug-in lowers."""
    dialects = {it.dialect for it in lowerings()}
    return bool(dialects) and any(op.dialect_name() in dialects for op in module.walk())


def with_lowerings(steps: Sequence[Step], whole: Sequence[Step]) -> list[Step]:
    """`steps`, a prefix of the pipeline `whole`, with the plug-ins' steps in their places.

    A lowering whose place is in another target's pipeline goes at the start.
    """
    pending = lowerings()
    places = {it.name for it in (*whole, *pending)}

    def placed(before: str | None) -> Iterator[Step]:
        due = [it for it in pending if (it.before if it.before in places else None) == before]
        for lowering in due:
            pending.remove(lowering)
            yield from placed(lowering.name)
            yield Step(lowering.name)

    result = list(placed(None))
    for step in steps:
        result += placed(step.name)
        if step.name == "check-dialects" and pending:
            legal = (*step.options["legal"], *(it.dialect for it in pending))
            step = step._replace(options={"legal": legal})
        result.append(step)
    return result
