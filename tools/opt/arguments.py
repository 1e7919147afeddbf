"""The command line of `tenloom-opt`."""

from __future__ import annotations

import difflib
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Collection, Sequence

from ...lowering.registry import builtin_passes
from ...runtime.version import __version__
from ..cli.options import add_compiler_options, add_input_options, add_shape_option
from .formats import format_names

_EXAMPLES = "example: tenloom-opt model.mlir -p lower-to-affine --print-ir-after-all"


def argument_parser() -> ArgumentParser:
    """The parser of `tenloom-opt`'s arguments. It accepts `xdsl-opt`'s and MLIR's spellings too."""
    parser = ArgumentParser(
        "tenloom-opt",
        description="Read a program, run passes, print the IR.",
        epilog=_EXAMPLES,
        allow_abbrev=False,
    )
    parser.add_argument(
        "file", nargs="?", default="-", help="a .mlir, .relay, .onnx or .pt2 file (default: stdin)"
    )
    parser.add_argument(
        "-p",
        "--passes",
        "--pass-pipeline",
        action="append",
        default=[],
        metavar="PIPELINE",
        help="passes to run, such as 'infer-types,cse' or 'builtin.module(func.func(cse))'; "
        "each is a flag too, as in --cse",
    )
    parser.add_argument("--version", action="version", version=f"tenloom {__version__}")
    parser.add_argument("--list-passes", action="store_true", help="describe each pass and stop")
    add_shape_option(parser)
    add_compiler_options(parser)
    _add_output_options(parser)
    _add_testing_options(parser)
    add_input_options(parser, "inputs for --check-results")
    return parser


def respell(argv: Sequence[str], parser: ArgumentParser) -> tuple[list[str], list[str]]:
    """`argv` as `parser` takes it, and the names of the passes that it gave as flags.

    As in `mlir-opt`, a long option may have one dash, and `--name=options` adds a pass.
    """
    options = parser._option_string_actions
    words: list[str] = []
    flags: list[str] = []
    for position, word in enumerate(argv):
        if word == "--":
            return [*words, *argv[position:]], flags
        match = re.fullmatch(r"--?([a-zA-Z][\w-]+)(?:=(.*))?", word, re.DOTALL)
        if match and f"--{match[1]}" in options:
            word = f"--{word.lstrip('-')}"
        elif match and (word[:2] not in options or match[1] in builtin_passes()):
            flags.append(match[1])
            word = f"--passes={match[1]}{{{match[2]}}}" if match[2] else f"--passes={match[1]}"
        words.append(word)
    return words, flags


def require_passes(flags: Sequence[str], known: Collection[str], parser: ArgumentParser) -> None:
    """Stop at a flag that is neither an option nor one of the `known` passes."""
    for name in flags:
        if name not in known:
            choices = [*parser._option_string_actions, *(f"--{each}" for each in known)]
            near = difflib.get_close_matches(f"--{name}", choices, 1)
            hint = f"; did you mean {near[0]}?" if near else ""
            parser.error(f"--{name} is neither an option nor a pass{hint}")


def _format(text: str) -> str:
    if text.partition("{")[0] not in format_names():
        raise ArgumentTypeError(f"'{text}' is not one of {', '.join(format_names())}")
    return text


def _add_output_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")

    def flag(*names: str, help: str) -> None:
        group.add_argument(*names, action="store_true", help=help)

    group.add_argument("-o", "--output", "--output-file", metavar="FILE", help="default: stdout")
    group.add_argument(
        "-t", "--emit", type=_format, default="mlir", help="mlir, relay, or a target of xdsl-opt"
    )
    flag("--print-op-generic", "--mlir-print-op-generic", help="print ops in generic form")
    flag("--print-debuginfo", "--mlir-print-debuginfo", help="print each op's location")
    flag("--mlir-print-local-scope", help="print no aliases, which is always so")
    flag("--print-weights", help="print the data of large constants (default for text input)")
    flag("--elide-weights", help="print only their names (default for ONNX input)")
    flag("--print-ir-after-all", "--mlir-print-ir-after-all", help="IR after each pass, on stderr")
    flag("--print-between-passes", help="the same, on stdout")
    flag("--timing", "--time-passes", "--mlir-timing", help="time of each pass, on stderr")


def _add_testing_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("testing")

    def flag(name: str, help: str) -> None:
        group.add_argument(name, action="store_true", help=help)

    flag("--split-input-file", "treat the parts between '// -----' lines as separate files")
    flag("--verify-diagnostics", "require exactly the errors that 'expected-error' comments name")
    flag("--parsing-diagnostics", "print errors on stdout in xdsl-opt's form, and succeed")
    flag("--verify-roundtrip", "check that the output, custom and generic, parses back the same")
    flag("--check-results", "run the program after each pass; stop at one that changes a result")
    group.add_argument(
        "--tolerance", type=float, help="for --check-results, as a share of the largest result"
    )
    flag("--allow-unregistered-dialect", "accept unknown ops in generic form")
    flag("--disable-verify", "do not verify the IR after each pass")
    group.add_argument(
        "--reproducer",
        metavar="FILE",
        help="where a crash leaves its IR (default: a new temp file)",
    )
