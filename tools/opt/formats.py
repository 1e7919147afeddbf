"""The text of a module in the format that `-t` names."""

from __future__ import annotations

from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.targets import get_all_targets
from xdsl.utils.arg_spec import parse_spec
from xdsl.utils.exceptions import DiagnosticException

from ...runtime.errors import TenloomError


def format_names() -> list[str]:
    return sorted({"relay", *get_all_targets()})


def emit(module: ModuleOp, format: str, ctx: Context, weights: bool) -> str:
    """`format` is `relay`, or one of `xdsl-opt`'s targets with its options."""
    if format == "relay":
        from ...frontend.printers.relay import module_text

        return module_text(module, weights=weights).rstrip("\n") + "\n"
    output = StringIO()
    try:
        spec = parse_spec(format)
        get_all_targets()[spec.name]().from_spec(spec).emit(ctx, module, output)
    except Exception as error:
        # xDSL's printers reject an op that they do not know with any kind of exception.
        reason = error if isinstance(error, DiagnosticException) else repr(error)
        raise TenloomError(f"cannot print the module as {format}: {reason}") from error
    return output.getvalue()
