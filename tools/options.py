"""Command-line options that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..passes.context import PassContext


def add_compiler_options(parser: ArgumentParser) -> None:
    """Add the options that steer compilation."""
    group = parser.add_argument_group("compilation")
    group.add_argument(
        "--target", default="llvm", help='the CPU, such as "llvm -mcpu=haswell" (default: this one)'
    )
    group.add_argument(
        "-O", "--opt-level", type=int, default=3, metavar="N", help="0 to 3 (default: 3)"
    )
    group.add_argument(
        "--disable-pass",
        action="append",
        default=[],
        metavar="NAME",
        help="leave an optimisation out of the pipeline",
    )
    group.add_argument(
        "--load",
        action="append",
        default=[],
        metavar="FILE.py",
        help="import a Python file of passes, rules, operators or schedules",
    )


def compiler_context(args: Namespace) -> PassContext:
    """Load the plug-ins that `args` names, and return the context that it asks for."""
    from ..dialects.plugins import load_plugin_file
    from ..passes.context import PassContext

    for path in args.load:
        load_plugin_file(path)
    return PassContext(args.opt_level, disabled_pass=args.disable_pass)
