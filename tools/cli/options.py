"""Command-line options that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...runtime.errors import TenloomError

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp

    from ...driver.sources import SourceFile
    from ...passes.manager.context import PassContext
    from ...runtime.model import Model
    from ...runtime.simulator import Simulator


def add_program_argument(parser: ArgumentParser) -> None:
    """Add the file to work on, and the shapes to fix in it."""
    parser.add_argument(
        "file", help="a .mlir, .relay, .onnx, .pt2 or .tlm file; - is standard input"
    )
    add_shape_option(parser)


def add_shape_option(parser: ArgumentParser) -> None:
    """Add `--shape`, whose value is a list of names and shapes."""
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        type=_named_shape,
        metavar="INPUT=1x3x224x224",
        help="compile for this shape of an input, in place of its symbolic one",
    )


def add_simulate_option(parser: ArgumentParser, meaning: str) -> None:
    """Add the option that `simulation` reads."""
    parser.add_argument("--simulate", action="store_true", help=meaning)


def add_input_options(parser: ArgumentParser, title: str = "inputs") -> None:
    """Add the options that choose a function and its arguments."""
    add_simulate_option(parser, "run on the GPU simulator; the default target is then cuda")
    group = parser.add_argument_group(title)
    group.add_argument("--entry", metavar="NAME", help="the function to call (default: main)")
    group.add_argument(
        "-i",
        "--input",
        action="append",
        default=[],
        metavar="[NAME=]VALUE",
        help="a .npy file, a .npz file of named arrays, or numbers such as [1,2]",
    )
    group.add_argument("--seed", type=_natural, default=0, help="for random inputs (default: 0)")
    group.add_argument(
        "--size",
        action="append",
        default=[],
        type=named_size,
        metavar="SYMBOL=N",
        help="the value of a symbolic dimension in random inputs (default: 4)",
    )


def _natural(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def named(text: str) -> tuple[str, str]:
    """The two sides of `NAME=VALUE`."""
    name, _, value = text.rpartition("=")
    if not name:
        raise ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return name, value


def named_size(text: str) -> tuple[str, int]:
    """The argparse type of `NAME=N`."""
    name, size = named(text)
    return name, _natural(size)


def _named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, shape = named(text)
    extents = shape.strip("[]()").replace(",", "x").split("x")
    return name, tuple(map(_natural, filter(None, extents)))


def add_compiler_options(parser: ArgumentParser) -> None:
    """Add the options that steer compilation."""
    group = parser.add_argument_group("compilation")
    group.add_argument(
        "--target", help='such as "llvm -mcpu=haswell" or "cuda" (default: this CPU)'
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
        "--precision",
        metavar="DTYPE",
        help="narrow the weights of products and embeddings to bfloat16, int8 or int4",
    )
    group.add_argument("--tuning-log", metavar="FILE", help="use the schedules that tune found")
    group.add_argument(
        "--load",
        action="append",
        default=[],
        metavar="FILE.py",
        help="import a Python file of passes, rules, operators or schedules",
    )
    group.add_argument(
        "--shared-libs",
        "-shared-libs",
        action="extend",
        default=[],
        type=lambda paths: paths.split(","),
        metavar="FILE.so,...",
        help="libraries with the C functions that the program declares",
    )


def compiler_context(args: Namespace) -> PassContext:
    """Load the plug-ins that `args` names, and return the context that it asks for."""
    from ...dialects.plugins import load_plugin_file
    from ...passes.manager.context import PassContext
    from ...runtime.loader import load_library

    for path in args.shared_libs:
        load_library(path)
    for path in args.load:
        load_plugin_file(path)
    if args.disable_pass:
        from ...lowering.pipeline import require_optional

        require_optional(args.disable_pass)
    return PassContext(args.opt_level, None, args.disable_pass, args.tuning_log, args.precision)


@contextmanager
def simulation(args: Namespace) -> Iterator[Simulator | None]:
    """The simulator, if `args` asks for it."""
    if not args.simulate:
        yield None
        return
    from ...runtime.cuda.simulated import simulate_cuda

    with simulate_cuda() as simulator:
        yield simulator


def read_module(source: SourceFile, args: Namespace, ctx: Context | None = None) -> ModuleOp:
    """The program in `source`, with the shapes and the target that `args` gives."""
    from ...passes.target.attribute import set_target

    module = source.module(ctx, dict(args.shape))
    set_target(module, args.target)
    return module


def open_model(args: Namespace) -> Model:
    """Compile the file that `args` names; or load it, if it is a saved model to run as it is."""
    model = _open_model(args)
    if args.simulate and not model.target.startswith("cuda"):
        message = f"--simulate needs a model for a GPU, not for '{model.target}'"
        raise TenloomError(message, notes=["add --target cuda"])
    return model


def _open_model(args: Namespace) -> Model:
    options = (args.shape, args.disable_pass, args.tuning_log, args.precision)
    steers_compiler = any(options) or args.opt_level != 3
    if args.file.lower().endswith(".tlm") and args.target in (None, "llvm") and not steers_compiler:
        from ...runtime.loading import load

        if args.load or args.shared_libs:
            compiler_context(args)
        model = load(args.file)
        if args.target is None or not model.program.needs_gpu:
            return model
    from ...driver.compile import compile_file
    from ...driver.sources import SourceFile

    with compiler_context(args):
        # The model is about to run here, whichever target its text was lowered for.
        target = args.target or ("cuda" if args.simulate else "llvm")
        return compile_file(SourceFile.read(args.file), target, dict(args.shape) or None)
