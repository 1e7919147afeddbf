"""Run benchmarks, and put their tables and charts into docs/performance.md.

Each stands between `<!-- NAME: COMMAND; COMMAND -->` and `<!-- end -->`. Give some names to run
only those. Nothing else should be running on the machine.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import OURS, Row, markdown

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
SECTION = re.compile(
    r"^(<!-- (?P<name>[\w-]+): (?P<commands>.*?) -->)\n.*?^<!-- end -->$", re.M | re.S
)
COLOURS = ("#1f6f8b", "#8fbccb")


class Line(NamedTuple):
    """One piece of work on each number of threads, beside the best of the other programs."""

    name: str
    peer: str
    rows: Sequence[Row]

    def ratio(self, row: Row) -> float:
        return row.amounts[OURS] / row.amounts[self.peer]


def run(command: str) -> list[Row]:
    print(f"running {command}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.json")
        subprocess.run([sys.executable, *command.split(), "--json", path], cwd=HERE, check=True)
        return [Row(**fields) for fields in json.loads(path.read_text())]


def lines_of(rows: Sequence[Row]) -> list[Line]:
    """A comparison with another build of ours is for those who work on tenloom, and is left out."""
    lines = []
    for name in dict.fromkeys(row.name for row in rows):
        own = [row for row in rows if row.name == name]
        peers = [side for side in own[0].amounts if side != OURS and not side.startswith("our ")]
        if peers:
            best = min(peers, key=lambda peer: sum(row.amounts[peer] for row in own))
            lines.append(Line(name, best, own))
    return lines


def heading(row: Row) -> str:
    return {0: "Ratio", 1: "1 thread"}.get(row.threads, f"{row.threads} threads")


def table(lines: Sequence[Line]) -> str:
    def cells(line: Line) -> list[str]:
        return [f"{line.ratio(row):.2f} ({row.text(OURS)})" for row in line.rows]

    header = ["Work", "Peer", *map(heading, lines[0].rows)]
    return markdown(header, ([line.name, line.peer, *cells(line)] for line in lines))


def draw_chart(lines: Sequence[Line], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS, "font.size": 9})
    figure = Figure((7.5, 0.9 + 0.28 * len(lines)), layout="constrained")
    axes, count = figure.subplots(), len(lines[0].rows)
    for number, row in enumerate(lines[0].rows):
        places = [place + (number - (count - 1) / 2) * 0.8 / count for place in range(len(lines))]
        ratios = [line.ratio(line.rows[number]) for line in lines]
        axes.barh(places, ratios, 0.8 / count, color=COLOURS[number % 2], label=heading(row))
    if max(line.ratio(row) for line in lines for row in line.rows) > 5:
        axes.set_xscale("log")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(lines)), [line.name for line in lines])
    axes.set(xlabel="ours over the peer's; shorter is better", ylim=(len(lines) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    if count > 1:
        figure.legend(loc="outside upper right", ncols=count, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(name: str, rows: Sequence[Row]) -> None:
    lines, chart, text = lines_of(rows), f"charts/{name}.svg", PAGE.read_text()
    draw_chart(lines, PAGE.parent / chart)
    section = next(it for it in SECTION.finditer(text) if it["name"] == name)
    parts = [section[1], f"![The ratios of the table below]({chart})", table(lines), "<!-- end -->"]
    PAGE.write_text(text.replace(section[0], "\n\n".join(parts)))


def main() -> None:
    commands = {it["name"]: it["commands"] for it in SECTION.finditer(PAGE.read_text())}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(commands))
    names = parser.parse_args().names or commands
    if unknown := set(names) - set(commands):
        parser.error(f"the page has no table called {', '.join(sorted(unknown))}")
    for name in names:
        publish(name, [row for command in commands[name].split(";") for row in run(command)])


if __name__ == "__main__":
    main()
