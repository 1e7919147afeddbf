"""The pieces of Python that every script is written with."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence

from ...dialects.symbolic import Expr
from ...runtime.names import Names

INDENT = "    "


def identifier(name: str, names: Names | None = None) -> str:
    """A Python name that is near `name`. With `names`, it is one that they have not given yet."""
    stem = re.sub(r"\W", "_", name, flags=re.ASCII)
    stem = stem if stem.isidentifier() else "v" + stem
    return (names or Names(keyword.kwlist)).fresh(stem)


def tuple_text(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def size_text(size: Expr) -> str:
    return re.sub(r"\b(min|max)\(", r"T.\1(", str(size))


def decorator_text(name: str, options: Sequence[str]) -> str:
    return f"@{name}({', '.join(options)})" if options else f"@{name}"
