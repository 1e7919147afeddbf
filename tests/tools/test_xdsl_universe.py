"""tenloom's names in stock `xdsl-opt`, beside those of another package."""

import os
import subprocess
import sys

OTHER = """
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe

class Mark(ModulePass):
    name = "fold-constant"

    def apply(self, ctx, op):
        op.attributes["other.mark"] = UnitAttr()

UNIVERSE = Universe(
    all_dialects={"schedule": lambda: Dialect("schedule")}, all_passes={Mark.name: lambda: Mark}
)
"""
PROGRAM = "relay.func @main(%x: tensor<2xf32>) { %y = relay.exp(%x) relay.return %y }"


def test_another_package_may_use_the_same_names(tmp_path):
    (tmp_path / "other.py").write_text(OTHER)
    (metadata := tmp_path / "other-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: other\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[xdsl.universe]\nother = other:UNIVERSE\n")
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    output = subprocess.check_output(
        [sys.executable, "-m", "xdsl.tools.xdsl_opt", "-p", "infer-types,fold-constant"],
        input=PROGRAM,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
    )
    assert "other.mark" in output
    assert "relay.exp(%x) : tensor<2xf32>" in output
