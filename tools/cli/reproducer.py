"""What a crashing pass leaves behind: the IR that it was given, and the rest of the pipeline."""

from __future__ import annotations

import inspect
import shlex
import traceback
from argparse import Namespace
from collections.abc import Callable, Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects.plugins import raised_at
from ...dialects.text import make_context, print_module
from ...passes.manager.runner import Instrument, run_passes
from ...runtime.errors import SourceLocation, TenloomError
from .console import save_crash_file, write_output


class PassCrash(TenloomError):
    """An exception from a pass that is the pass's fault, not the program's."""


def run_reproducibly(
    passes: Sequence[ModulePass],
    module: ModuleOp,
    reread: Callable[[], ModuleOp],
    args: Namespace,
    instruments: Sequence[Instrument] = (),
    ctx: Context | None = None,
) -> None:
    """`run_passes`, leaving a reproducer if one crashes. `reread` gives `module` as it is now."""
    ctx = ctx or make_context()
    for index, module_pass in enumerate(passes):
        try:
            run_passes([module_pass], module, instruments, ctx)
        except (TenloomError, OSError, MemoryError):
            raise
        except Exception as error:
            # Running the earlier passes again costs nothing until a pass crashes.
            before = reread()
            run_passes(passes[:index], before, ctx=ctx)
            raise _crash_report(error, before, passes[index:], args) from error


def _crash_report(
    error: Exception, before: ModuleOp, remaining: Sequence[ModulePass], args: Namespace
) -> PassCrash:
    """Write the reproducer for `error`, raised by the first of `remaining`, and describe it."""
    options = [word for path in args.load for word in ("--load", path)]
    options += ["-p", ",".join(map(str, remaining))]
    trace = "".join(traceback.format_exception(error)).splitlines()
    comments = [f"RUN: tenloom-opt %s {shlex.join(options)}", "", *trace]
    text = "".join(f"// {line}".rstrip() + "\n" for line in comments)
    text += "\n" + print_module(before, weights=True)
    if path := vars(args).get("reproducer"):
        write_output(path, text)
    else:
        path = save_crash_file(text, ".mlir")
    return PassCrash(
        f"pass '{remaining[0].name}' crashed: {type(error).__name__}: {error}",
        _position(error, remaining[0], args.load),
        [f"to reproduce it, run: tenloom-opt {shlex.join([path, *options])}"],
    )


def _position(
    error: Exception, crashed: ModulePass, plugins: Sequence[str]
) -> SourceLocation | None:
    """The line to blame: in one of the user's files if possible, else in the pass's own."""
    files = [*plugins, inspect.getfile(type(crashed).apply)]
    return next(filter(None, (raised_at(error, file) for file in files)), None)
