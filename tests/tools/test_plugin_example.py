"""The example package's own lit tests, with its entry point visible as if it were installed."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "examples/plugin"


def test_the_example_package_passes_its_lit_tests(tmp_path):
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["tenloom.plugins"].items()
    metadata = tmp_path / "example-0.dist-info"
    metadata.mkdir()
    (metadata / "entry_points.txt").write_text(f"[tenloom.plugins]\n{name} = {module}\n")
    path = os.pathsep.join([str(tmp_path), str(PACKAGE), os.environ.get("PYTHONPATH", "")])
    command = [
        sys.executable,
        "-c",
        "import lit.main; lit.main.main()",
        "-v",
        "-j1",
        PACKAGE / "lit",
    ]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": path}, cwd=tmp_path, capture_output=True, text=True
    )
    assert "Passed: 2 (100" in result.stdout, result.stdout + result.stderr
