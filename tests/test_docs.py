"""Runs every Python block of the manual. The blocks of a page share a namespace."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def name(page):
    return str(page.relative_to(ROOT))


def script_of(page):
    """The page's Python, with prose blanked so that line numbers are the page's."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in PYTHON_BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tenloom.dialects.plugins._loaded", [])  # A page may add to the pipeline.
    # A real file, because the script parsers read the source of decorated functions.
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text(script_of(page), encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_references_are_those_of_the_source():
    # In a process of its own, because other tests define operators.
    code = (
        "import generate_reference as g, pathlib;"
        "print(*(n for n, page in g.PAGES.items() if pathlib.Path(n).read_text('utf-8') != page()))"
    )
    stale = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "docs", text=True)
    assert stale.split() == [], "run python docs/generate_reference.py"


def test_the_readme_shows_its_lit_test():
    shown = re.search(r"(?s)```mlir\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert shown[1] == (ROOT / "lit/first.mlir").read_text(encoding="utf-8")


def test_the_walkthrough_shows_what_its_command_prints():
    """In a listing, `...` stands for any text within a line, or alone for any lines."""
    page = (ROOT / "docs/walkthrough.md").read_text(encoding="utf-8")
    _, *arguments = shlex.split(re.search(r"```sh\n(.*)", page)[1])
    tool = Path(sys.executable).with_name("tenloom-opt")
    output = subprocess.check_output([tool, *arguments], cwd=ROOT, text=True)
    _, *stages = re.split(r"// -+ IR after (\S+) -+ //", output)
    printed = dict(zip(stages[::2], stages[1::2], strict=True))
    printed[""] = stages[1]  # The first pass finds nothing to change.
    listings = re.findall(r"(?s)\n## (?:After `(\S+)`|The input).*?```mlir\n(.*?)```", page)
    assert len(listings) == page.count("```mlir")
    for name, listing in listings:
        lines = (re.escape(line.strip()) for line in listing.splitlines())
        patterns = [r"(?s:.*?)" if it == r"\.\.\." else it.replace(r"\.\.\.", ".*") for it in lines]
        assert re.search(r"\s*".join(patterns), printed[name]), name
