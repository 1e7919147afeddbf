"""The steps of `tenloom-opt`: split the input, run the passes on each part, print."""

from __future__ import annotations

import difflib
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects.text import make_context, parse_module, print_module
from ...driver.sources import SourceFile
from ...lowering.pipeline import expand_pipelines
from ...lowering.registry import all_passes, own_passes, plugin_passes, summary
from ...passes.manager.runner import Instrument, verify_after
from ...runtime.errors import TenloomError
from ..cli.console import exit_status, report, write_output
from ..cli.options import compiler_context, read_module, simulation
from ..cli.reproducer import PassCrash, run_reproducibly
from .arguments import argument_parser, require_passes, respell
from .diagnostics import is_checked_as_output, mismatches, xdsl_diagnostic
from .formats import emit
from .instruments import PrintAfter, Timer
from .pipelines import parse_pipeline

_SEPARATOR = "// -----"


def main(argv: Sequence[str] | None = None) -> int:
    """The `tenloom-opt` command."""
    parser = argument_parser()
    words, flags = respell(sys.argv[1:] if argv is None else argv, parser)
    args = parser.parse_args(words)
    args.target = args.target or ("cuda" if args.simulate else None)
    return exit_status(lambda: _run(args, flags, parser))


def _run(args: Namespace, flags: Sequence[str], parser: ArgumentParser) -> int:
    with compiler_context(args), simulation(args):
        require_passes(flags, all_passes(), parser)
        if args.list_passes:
            _list_passes()
            return 0
        passes = [item for text in args.passes for item in parse_pipeline(text, args.target)]
        return _Driver(args, passes).run(SourceFile.read(args.file))


def _list_passes() -> None:
    loaders = own_passes() | plugin_passes()
    width = max(map(len, loaders))
    for name in sorted(loaders):
        print(f"{name:{width}}  {summary(loaders[name]())}")
    print("\nxDSL's passes, such as canonicalize and cse, can be named too.")


def _split(source: SourceFile) -> list[SourceFile]:
    """The parts of a file, each padded with blank lines so that its line numbers hold."""
    parts: list[SourceFile] = []
    lines_before = 0
    for part in re.split(rf"(?m)^[ \t]*{_SEPARATOR}[ \t]*$", source.text()):
        parts.append(replace(source, content=("\n" * lines_before + part).encode()))
        lines_before += part.count("\n")
    return parts


class _Driver:
    """One run of the tool."""

    def __init__(self, args: Namespace, passes: Sequence[ModulePass]) -> None:
        self.args = args
        self.passes = passes
        self.timer = Timer()
        self.prints_errors = False
        self.ctx = make_context()
        self.ctx.allow_unregistered = args.allow_unregistered_dialect

    def run(self, source: SourceFile) -> int:
        parts = _split(source) if self.args.split_input_file and source.is_text else [source]
        self.prints_errors = self.args.parsing_diagnostics or (
            self.args.verify_diagnostics and is_checked_as_output(source.text())
        )
        outcomes = [self._outcome(part) for part in parts]
        errors = [error for _, part_errors in outcomes for error in part_errors]
        if not errors or (len(parts) > 1 and self.args.output is None):
            write_output(self.args.output, f"{_SEPARATOR}\n".join(text for text, _ in outcomes))
        for error in errors:
            report(error)
        if self.args.timing:
            print(self.timer.table(), file=sys.stderr)
        return 1 if errors else 0

    def _outcome(self, source: SourceFile) -> tuple[str, list[TenloomError]]:
        """The output for one part, and what went wrong with it."""
        text, error = "", None
        try:
            text = self._process(source)
        except PassCrash as crash:
            return "", [crash]
        except TenloomError as raised:
            error = raised
        if error is not None and self.prints_errors:
            return xdsl_diagnostic(error, source, self.ctx), []
        if self.args.verify_diagnostics:
            return text, mismatches(source.text(), source.name, error)
        return text, [] if error is None else [error]

    def _process(self, source: SourceFile) -> str:
        args = self.args
        read = partial(read_module, source, args, self.ctx)
        module = read()
        passes = expand_pipelines(self.passes, module)
        run_reproducibly(passes, module, read, args, self._instruments(), self.ctx)
        if args.verify_roundtrip:
            self._check_roundtrip(module)
        weights = args.print_weights or (source.is_text and not args.elide_weights)
        if args.emit != "mlir":
            return emit(module, args.emit, self.ctx, weights)
        return self._show(module, weights)

    def _instruments(self) -> list[Instrument]:
        args = self.args
        instruments: list[Instrument] = []
        if args.check_results:
            from ..cli.inputs import Inputs
            from .check_results import ResultChecker

            instruments.append(ResultChecker(Inputs.from_options(args), args.entry, args.tolerance))
        if args.print_ir_after_all or args.print_between_passes:
            stream = sys.stderr if args.print_ir_after_all else sys.stdout
            instruments.append(PrintAfter(lambda op: self._show(op, args.print_weights), stream))
        if not args.disable_verify:
            instruments.append(verify_after)
        return [*instruments, self.timer]

    def _show(self, module: ModuleOp, weights: bool) -> str:
        generic, locations = self.args.print_op_generic, self.args.print_debuginfo
        return print_module(module, generic=generic, weights=weights, locations=locations)

    def _check_roundtrip(self, module: ModuleOp) -> None:
        expected = print_module(module, generic=True, weights=True)
        for form, text in (("custom", print_module(module, weights=True)), ("generic", expected)):
            parsed = parse_module(text, f"<{form} form>", self.ctx)
            if _canonical(parsed) != _canonical(module):
                actual = print_module(parsed, generic=True, weights=True)
                change = difflib.unified_diff(expected.split("\n"), actual.split("\n"), lineterm="")
                raise TenloomError(
                    f"the {form} form does not parse back to the same IR",
                    notes=["\n".join(["the difference is", *list(change)[2:]])],
                )


def _canonical(module: ModuleOp) -> str:
    """The generic text of a module, regardless of value names and the order of attributes."""
    copy = module.clone(clone_name_hints=False)
    for op in copy.walk():
        op.properties = dict(sorted(op.properties.items()))
        op.attributes = dict(sorted(op.attributes.items()))
    return print_module(copy, generic=True, weights=True)
