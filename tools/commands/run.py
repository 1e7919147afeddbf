"""Compile a program, run it once and print its results.

The file is IR of any stage (.mlir), Relay text (.relay), an ONNX model or a saved model (.tlm).
Inputs that are not given are random, and the same for the same seed.

  tenloom run mlp.mlir -i x=batch.npy -o result.npy
  tenloom-opt mlp.mlir -p lower-to-scf | tenloom run -
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import TYPE_CHECKING

from ..cli.options import (
    add_compiler_options,
    add_input_options,
    add_program_argument,
    compiler_context,
    open_model,
    read_module,
    simulation,
)

if TYPE_CHECKING:
    from ...runtime.model import Model


def configure(parser: ArgumentParser) -> None:
    add_program_argument(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="save the results as .npy or .npz")
    parser.add_argument("--full", action="store_true", help="print every element of large results")
    parser.add_argument(
        "-p", "--passes", action="append", metavar="PIPELINE", help="passes to run before compiling"
    )
    add_input_options(parser)
    add_compiler_options(parser)


def run(args: Namespace) -> None:
    from ..cli.inputs import Inputs
    from ..cli.results import format_result, save_results

    inputs = Inputs.from_options(args)
    model = _compile_after_passes(args) if args.passes else open_model(args)
    with simulation(args):
        _, results = inputs.call(model[args.entry or model.entry_name])
    if args.output:
        save_results(args.output, results)
    for name, array in results:
        print(format_result(name, array, args.full))


def _compile_after_passes(args: Namespace) -> Model:
    from ...driver.compile import compile
    from ...driver.sources import SourceFile
    from ...passes.manager.runner import verify_after
    from ..cli.reproducer import run_reproducibly
    from ..opt.pipelines import parse_pipeline

    args.target = args.target or ("cuda" if args.simulate else "llvm")
    with compiler_context(args):
        read = partial(read_module, SourceFile.read(args.file), args)
        passes = [item for text in args.passes for item in parse_pipeline(text, args.target)]
        run_reproducibly(passes, module := read(), read, args, [verify_after])
        return compile(module, args.target)
