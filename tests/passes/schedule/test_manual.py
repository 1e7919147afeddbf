"""The manual's pages on kernels show what their code prints, and cover every primitive."""

import linecache
import re
from pathlib import Path

import pytest

from tenloom import tir
from tenloom.dialects.schedule import STEP_OPS

ROOT = Path(__file__).parents[3]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```(?:diff|text)\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize("page", ["schedules.md", "kernels.md"])
def test_printed_output_is_as_shown(page, capsys, monkeypatch):
    names = {"__name__": "manual"}
    for number, (code, shown) in enumerate(EXAMPLE.findall((ROOT / "docs" / page).read_text())):
        # This is how a notebook keeps the source of its cells.
        cell = f"<cell {number}>"
        monkeypatch.setitem(linecache.cache, cell, (len(code), None, code.splitlines(True), cell))
        exec(compile(code, cell, "exec"), names)
        printed = capsys.readouterr().out
        assert not shown or printed.strip() == shown.strip()


@pytest.mark.parametrize("primitive", STEP_OPS)
def test_each_primitive_is_a_method_with_a_lit_test_and_an_example(primitive):
    assert callable(getattr(tir.Schedule, primitive))
    lit = "".join(path.read_text() for path in (ROOT / "lit/passes/schedule").glob("*.mlir"))
    assert f"schedule.{primitive}(" in lit
    assert f"sch.{primitive}(" in (ROOT / "docs/schedules.md").read_text()
