"""What the handles on a kernel and on a Relax function share."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Generic, Self, TypeVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from ...dialects.text import print_module
from ..printers.highlight import highlighted_html

GLOBAL_SYMBOL = "global_symbol"

OpT = TypeVar("OpT", bound=Operation)


class ScriptFunction(Generic[OpT]):
    """A handle on a function that a script can spell. No method changes its `op`."""

    op: OpT
    _annotate: Callable[[OpT, Mapping[str, object]], None]

    @classmethod
    def from_op(cls, op: OpT) -> Self:
        handle = cls.__new__(cls)
        handle.op = op
        return handle

    def to_op(self, name: str) -> OpT:
        """A copy of the op, called `name`."""
        op = self.op.clone()
        op.properties["sym_name"] = StringAttr(name)
        self._annotate(op, {})
        return op

    def with_attr(self, key: str | Mapping[str, object], value: object = None) -> Self:
        """A copy with one more attribute, or with a dictionary of them."""
        op = self.op.clone()
        self._annotate(op, {key: value} if isinstance(key, str) else key)
        return self.from_op(op)

    def script(self, **style: object) -> str:
        """The function as a script that `tenloom.script.from_source` reads back."""
        from ..printers.script import print_script  # It loads every graph operator.

        return print_script(self.op)

    def show(self, **style: object) -> None:
        """Print the script, in colour if this is a notebook."""
        ipython = sys.modules.get("IPython")
        if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
            ipython.display.display(ipython.display.HTML(self._repr_html_()))
        else:
            print(self.script())

    def mlir(self) -> str:
        return print_module(self.op)

    def __repr__(self) -> str:
        return self.script()

    def _repr_html_(self) -> str:
        return highlighted_html(self.script(), is_python=True)
