"""Run xDSL's own lit tests with `tenloom-opt` in place of `xdsl-opt`, and count those that pass.

    python tests/tools/count_xdsl_tests.py XDSL/tests/filecheck [lit's options]

The tests must be those of the installed version, from a clone or from the source distribution.
A folder within them narrows the run.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

RUNS_THE_TOOL = re.compile(r"RUN:.*(xdsl-opt|XDSL_\w*ROUNDTRIP)")


def main(folder: str, *lit_options: str) -> None:
    scripts = Path(sysconfig.get_path("scripts"))
    files = (it for it in Path(folder).rglob("*") if it.suffix in (".mlir", ".py", ".test"))
    tests = sorted(it for it in files if RUNS_THE_TOOL.search(it.read_text()))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "xdsl-opt").symlink_to(scripts / "tenloom-opt")
        report, path = Path(scratch, "report.json"), [scratch, str(scripts), os.environ["PATH"]]
        command = [scripts / "lit", "-s", "-o", report, *lit_options, *tests]
        subprocess.run(command, env=os.environ | {"PATH": os.pathsep.join(path)})
        codes = [test["code"] for test in json.loads(report.read_text())["tests"]]
    print(f"{codes.count('PASS')} of {len(codes) - codes.count('UNSUPPORTED')} pass")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
