"""Writes the references for ops and passes from the docstrings in the source.

python docs/generate_reference.py
"""

import dataclasses
import inspect
import re
import textwrap
from itertools import groupby, pairwise
from pathlib import Path

from tenloom.dialects.relay import Operator
from tenloom.dialects.relay.attributes import REQUIRED
from tenloom.dialects.text.context import OWN_DIALECTS
from tenloom.lowering.pipeline import all_steps
from tenloom.lowering.registry import own_passes, summary

NOTICE = "Generated from the source by `python docs/generate_reference.py`."
EXAMPLE = re.compile(r" |[%@!#]\w|[a-z]+\.[a-z]")
"""How a paragraph of code starts: indented, or with a value, a type or an op."""


def prose(thing):
    """A docstring as Markdown, with its examples fenced."""
    paragraphs = inspect.cleandoc(thing.__doc__ or "").split("\n\n")
    runs = groupby(paragraphs, lambda paragraph: bool(EXAMPLE.match(paragraph)))
    texts = [(is_example, "\n\n".join(run)) for is_example, run in runs]
    return "\n\n".join(f"```\n{textwrap.dedent(it)}\n```" if code else it for code, it in texts)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = [[str(cell).replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def signature(operator):
    operands = [
        f"*{it.name}" if it.kind is it.VAR_POSITIONAL else it.name + "?" * (it.default is None)
        for it in operator.operand_defs
    ]
    attributes = [
        f"{name}={'...' if it.default is REQUIRED else repr(it.default)}"
        for name, it in operator.attribute_defs.items()
    ]
    return f"`{operator.name}({', '.join([*operands, *attributes])})`"


def class_path(operator):
    return f"`{operator.__module__.rpartition('.')[2]}.{operator.__name__}`"


def operators_section(operators):
    rows = [
        [
            signature(it),
            class_path(it),
            it.fusion.name.lower(),
            " ".join(inspect.getdoc(it).split()),
        ]
        for it in sorted(operators, key=lambda it: it.name)
    ]
    return [
        "### Operators",
        "Operands come first; `?` marks an optional one. An attribute shown as `...` is required.\n"
        "The classes are in modules of `tenloom.dialects.relay.operators`.",
        table(["Operator", "Class", "Fusion", "Meaning"], rows),
    ]


def ops_page():
    parts = ["# Ops and types", NOTICE]
    for name, load in OWN_DIALECTS.items():
        dialect = load()
        operators = [op for op in dialect.operations if issubclass(op, Operator)]
        parts.append(f"## The `{name}` dialect")
        for member in [*dialect.attributes, *dialect.operations]:
            if member not in operators:
                parts += [f"### `{member.name}`", prose(member)]
        parts += operators_section(operators) if operators else []
    return "\n\n".join(filter(None, parts)) + "\n"


def options(pass_class):
    fields = [it for it in dataclasses.fields(pass_class) if it.init]
    defaults = ["..." if it.default is dataclasses.MISSING else repr(it.default) for it in fields]
    shown = [f"`{it.name.replace('_', '-')}={d}`" for it, d in zip(fields, defaults, strict=True)]
    return f"Options: {', '.join(shown)}." if shown else ""


def passes_page():
    passes = {name: load() for name, load in sorted(own_passes().items())}
    rows = [
        [
            f"[`{step.name}`](#{step.name})",
            stage,
            "always" if step.opt_level is None else step.opt_level,
            summary(passes[step.name]),
        ]
        for earlier, stage in pairwise([None, "affine", "scf", "llvm"])
        for step in all_steps(stage=stage)[len(all_steps(stage=earlier)) if earlier else 0 :]
    ]
    parts = [
        "# Passes",
        NOTICE,
        "## The pipeline",
        "`lower-to-STAGE` runs these as far as the last pass of that stage, and `tenloom.compile` "
        "runs them all.\nA pass with a level runs from that `opt_level` up, unless disabled.",
        table(["Pass", "Stage", "Level", "Job"], rows),
        "## Every pass",
    ]
    for name, pass_class in passes.items():
        parts += [f"### `{name}`", prose(pass_class), options(pass_class)]
    return "\n\n".join(filter(None, parts)) + "\n"


PAGES = {"reference-ops.md": ops_page, "reference-passes.md": passes_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        Path(__file__).with_name(file_name).write_text(page(), encoding="utf-8")
