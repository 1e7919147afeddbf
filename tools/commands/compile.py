"""Compile a program to a saved model, a shared library or an object file.

The ending of the output chooses which: .tlm, .so or .o. A C header is written beside the last two.
Given a saved model, this compiles the IR in it again, for this machine or for --target.

  tenloom compile model.onnx -o model.tlm
  tenloom compile model.tlm --target "llvm -mtriple=aarch64-linux-gnu" -o model.so
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...runtime.errors import TenloomError
from ..cli.options import add_compiler_options, add_program_argument, compiler_context, named


def configure(parser: ArgumentParser) -> None:
    add_program_argument(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="a .tlm, .so or .o")
    parser.add_argument("--cc", metavar="PROGRAM", help="the C compiler that links a .so or .o")
    parser.add_argument(
        "--no-source",
        action="store_true",
        help="leave the IR and its weights out of a .tlm, which then cannot be compiled again",
    )
    parser.add_argument(
        "--state",
        nargs="*",
        type=_pair,
        metavar="INPUT=OUTPUT",
        help="keep each INPUT between calls, with OUTPUT as its next value; "
        "with no pairs, go from past to present, or keep a PyTorch module's buffers",
    )
    add_compiler_options(parser)


def _pair(text: str) -> tuple[str, str | int]:
    name, output = named(text)
    return name, int(output) if output.isdecimal() else output


def run(args: Namespace) -> None:
    from ...driver.compile import compile_file
    from ...driver.sources import SourceFile

    if (suffix := Path(args.output).suffix.lower()) not in (".tlm", ".so", ".o"):
        raise TenloomError(f"cannot write '{args.output}'", notes=["end it in .tlm, .so or .o"])
    state = args.state is not None and (dict(args.state) or True)
    with compiler_context(args):
        source, shapes = SourceFile.read(args.file), dict(args.shape) or None
        model = compile_file(source, args.target, shapes, state)
    if suffix == ".tlm":
        model.save(args.output, source=not args.no_source)
    else:
        model.export_library(args.output, cc=args.cc)
