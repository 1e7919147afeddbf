"""The public names are a promise: each is pinned in `public_names.txt` and is in the manual.

After adding one on purpose, run this file to rewrite the list. A new operator's function is
accepted without that, so that adding an operator stays a change in two places.
"""

import importlib
import os
import re
import textwrap
from pathlib import Path

import pytest

from tenloom.dialects.relay import OPERATORS

ROOT = Path(__file__).parent.parent
PINNED = Path(__file__).with_name("public_names.txt")
DIALECTS = [f"tenloom.dialects.{name}" for name in ("dataflow", "dpl", "relay", "tir")]
GROWS_WITH_OPERATORS = re.compile(
    r"tenloom\.(relay(\.op|\.nn|\.image)?|relax\.op|script\.relax|topi.*)"
)


def facade_modules():
    # os.walk does not follow the links to the source folders.
    walk = os.walk(ROOT / "src/tenloom")
    paths = [Path(folder, name) for folder, _, names in walk for name in names]
    sources = [it for it in paths if it.suffix == ".py" and it.stem != "__main__"]
    dotted = (".".join(it.relative_to(ROOT / "src").with_suffix("").parts) for it in sources)
    return sorted(name.removesuffix(".__init__") for name in dotted)


def exported(module):
    if module == "tenloom.onnx_backend":
        pytest.importorskip("onnx")
    return importlib.import_module(module).__all__


def pinned():
    entries = (entry.split() for entry in PINNED.read_text().split("\n\n"))
    return {module: names for module, *names in entries}


MODULES = facade_modules() + DIALECTS


def test_every_public_module_is_pinned():
    assert list(pinned()) == MODULES


@pytest.mark.parametrize("module", MODULES)
def test_no_name_is_lost_or_added_by_accident(module):
    names, promised = set(exported(module)), set(pinned()[module])
    assert promised - names == set()
    operators = {name.rpartition(".")[2] for name in OPERATORS}
    assert names - promised <= (operators if GROWS_WITH_OPERATORS.fullmatch(module) else set())


@pytest.mark.parametrize("module", MODULES)
def test_every_name_is_in_the_manual(module):
    manual = "\n".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    code = " ".join(re.findall(r"```.*?```|`[^`\n]*`", manual, re.DOTALL))
    assert set(exported(module)) - set(re.findall(r"\w+", code)) == set()


if __name__ == "__main__":
    lists = (textwrap.fill(" ".join(sorted(exported(module))), 96) for module in MODULES)
    entries = map("{}\n{}\n".format, MODULES, (textwrap.indent(it, "    ") for it in lists))
    PINNED.write_text("\n".join(entries))
