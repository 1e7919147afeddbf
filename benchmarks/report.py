"""Run benchmarks, and put their tables and the chart into docs/performance.md.

Each table stands between `<!-- SCRIPT -->` and `<!-- end -->`. One marked `with AVX-512` or
`without AVX-512` is for such machines alone. Name some scripts to run only those. Nothing else
should be running on the machine.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import OURS, hardware

from tenloom.passes.target import Target

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
SECTION = re.compile(
    r"^(?P<mark><!-- (?P<script>\w+)\.py (?:(?P<machine>with\w* AVX-512) )?-->)\n.*?^<!-- end -->$",
    re.M | re.S,
)
MACHINE = "with AVX-512" if Target.parse("llvm").vector_bits == 512 else "without AVX-512"
CHART = PAGE.with_name(
    "models-with-avx512.svg" if MACHINE == "with AVX-512" else "models-without-avx512.svg"
)
CHARTED = "models"
BESIDE_TVM = ("pattern_rewriting", "metaschedule")
COLOURS = {OURS: "#1f6f8b", "ONNX Runtime": "#9aa5ab", "OpenVINO": "#d5dadd"}


def run(script: str, tvm_python: str | None) -> str:
    """The script's tables, and under them the machine."""
    print(f"running {script}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.json")
        command = [sys.executable, f"{script}.py"]
        if script == CHARTED:
            command += ["--json", str(rows)]
        if tvm_python and script in BESIDE_TVM:
            command += ["--tvm-python", str(Path(tvm_python).absolute())]
        output = subprocess.check_output(command, cwd=HERE, text=True)
        if script == CHARTED:
            draw_chart(json.loads(rows.read_text()))
            output = f"![Latency beside ONNX Runtime and OpenVINO]({CHART.name}){output}"
    return f"{output.replace(hardware(), '').strip()}\n\n*{hardware()}*"


def draw_chart(rows: list[dict]) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS, "font.size": 9})
    counts = sorted({row["threads"] for row in rows})
    figure = Figure((9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(counts), sharex=True, sharey=True, squeeze=False)[0]
    for panel, count in zip(panels, counts, strict=True):
        shown = [row for row in rows if row["threads"] == count and "OpenVINO" in row["seconds"]]
        for offset, (side, colour) in enumerate(COLOURS.items()):
            ratios = [row["seconds"][side] / row["seconds"]["ONNX Runtime"] for row in shown]
            places = [place + (offset - 1) * 0.27 for place in range(len(shown))]
            bars = panel.barh(places, ratios, 0.27, color=colour, label=side)
            panel.bar_label(
                bars, [f"{row['seconds'][side] * 1e3:.3g} ms" for row in shown], padding=2, size=7
            )
        panel.set_yticks(range(len(shown)), [row["name"] for row in shown])
        panel.set(title=f"{count} thread{'s' * (count > 1)}", xlabel="time over ONNX Runtime's")
        panel.margins(x=0.2)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    scripts = [section["script"] for section in SECTION.finditer(PAGE.read_text())]
    parser.add_argument(
        "scripts", nargs="*", metavar="SCRIPT", help=", ".join(dict.fromkeys(scripts))
    )
    parser.add_argument("--tvm-python", metavar="PATH", help="a Python that has apache-tvm")
    args = parser.parse_args()
    wanted = args.scripts or scripts
    if unknown := set(wanted) - set(scripts):
        parser.error(f"the page has no table for {', '.join(sorted(unknown))}")
    for section in SECTION.finditer(PAGE.read_text()):
        if section["script"] in wanted and section["machine"] in (None, MACHINE):
            updated = (
                f"{section['mark']}\n\n{run(section['script'], args.tvm_python)}\n\n<!-- end -->"
            )
            PAGE.write_text(PAGE.read_text().replace(section[0], updated))


if __name__ == "__main__":
    main()
