import io
import sys
from typing import NamedTuple

import pytest

from tenloom.dialects import plugins
from tenloom.tools import main, opt


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capfd, monkeypatch, tmp_path):
    """Runs `tenloom` or `tenloom-opt` in this process, in a temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(program, *args, stdin=""):
        monkeypatch.setattr(plugins, "_loaded", [])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        entry = {"tenloom": main.main, "tenloom-opt": opt.main}[program]
        return Outcome(entry([str(arg) for arg in args]), *capfd.readouterr())

    return run
