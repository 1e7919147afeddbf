"""MLIR's own tools, as the reference for programs in upstream dialects."""

import re
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom.dialects.text import parse_module, print_module
from tenloom.passes.manager.context import PassContext
from tenloom.runtime.errors import Remark

BUFFERIZE = "--convert-elementwise-to-linalg --one-shot-bufferize=bufferize-function-boundaries"
TO_LLVM = (
    "--convert-bufferization-to-memref --scf-forall-to-for --convert-linalg-to-loops "
    "--lower-vector-mask --lower-vector-multi-reduction --convert-vector-to-scf=full-unroll "
    "--expand-strided-metadata --lower-affine --arith-expand --convert-scf-to-cf "
    "--convert-math-to-funcs --convert-vector-to-llvm --convert-math-to-llvm "
    "--convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts"
)
ELEMENTS = {"float32": "f32", "float64": "f64", "int8": "i8", "int32": "i32", "int64": "i64"}


def tool(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Mlir:
    def __init__(self, capfd):
        self.capfd = capfd
        self.libraries = Path(shutil.which("mlir-runner-22")).resolve().parent.parent / "lib"

    def opt(self, options, text):
        return tool(["mlir-opt-22", *options.split()], text)

    def run(self, text):
        """What `@main` prints under MLIR, less the addresses."""
        support = ",".join(map(str, self.libraries.glob("libmlir*_runner_utils.so*")))
        runner = ["mlir-runner-22", "-entry-point-result=void", f"-shared-libs={support}"]
        lowered = self.opt(f"{BUFFERIZE * ('tensor<' in text)} {TO_LLVM}", text)
        return without_addresses(tool(runner, lowered))

    def printed(self, text):
        """What `@main` prints under tenloom."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Remark)
            tenloom.compile(tenloom.parse(text))["main"]()
        return without_addresses(self.capfd.readouterr().out)

    def arguments(self, text):
        """Small whole numbers for `@f`, so that sums are exact in any order. A `?` is 3."""
        random, arrays = np.random.default_rng(0), []
        for type_ in signature(text).inputs:
            shape = [3 if size < 0 else size for size in type_.get_shape()]
            dtype = next(k for k, v in ELEMENTS.items() if v == str(type_.element_type))
            arrays.append(random.integers(-4, 5, shape).astype(dtype))
        return arrays

    def with_main(self, text, arrays):
        """`text`, with a `@main` that prints what `@f` gives for `arrays`."""
        function, lines = signature(text), []
        for number, (array, type_) in enumerate(zip(arrays, function.inputs, strict=True)):
            fixed = "x".join([*map(str, array.shape), str(type_.element_type)])
            lines.append(f"%c{number} = arith.constant dense<{array.tolist()}> : tensor<{fixed}>")
            lines.append(f"%a{number} = tensor.cast %c{number} : tensor<{fixed}> to {type_}")
        names = ", ".join(f"%a{number}" for number in range(len(arrays)))
        lines.append(f"%r:{len(function.outputs)} = call @f({names}) : {function}")
        printers = set()
        for number, type_ in enumerate(function.outputs):
            element = str(type_.element_type)
            printer, unranked = f"@printMemref{element.upper()}", f"tensor<*x{element}>"
            printers.add(f"func.func private {printer}({unranked})")
            lines.append(f"%u{number} = tensor.cast %r#{number} : {type_} to {unranked}")
            lines.append(f"call {printer}(%u{number}) : ({unranked}) -> ()")
        body = re.sub(r"(?s)module \{(.*)\}\s*$", r"\1", text)
        return "\n".join([body, *sorted(printers), "func.func @main() {", *lines, "return }"])

    def assert_same_numbers(self, actual, expected):
        found, wanted = memrefs_in(actual), memrefs_in(expected)
        assert len(found) == len(wanted) > 0
        for one, other in zip(found, wanted, strict=True):
            np.testing.assert_allclose(one, other, rtol=2e-5, atol=1e-6, strict=True)

    def check(self, text, arrays=None, targets=("llvm",), reference=None):
        """`@f` gives MLIR's results, as a graph and through `tensor-bufferize`.

        MLIR also reads our text of it, and we read MLIR's.
        """
        arrays = self.arguments(text) if arrays is None else arrays
        expected = memrefs_in(self.run(self.with_main(reference or text, arrays)))
        module = parse_module(text)
        for generic in (False, True):
            self.opt("", print_module(module, generic=generic))
        parse_module(self.opt("--mlir-print-op-generic", text))
        for target in targets:
            for disabled in ([], ["linalg-to-relay"]):
                with PassContext(3, None, disabled), tenloom.simulate_cuda():
                    results = tenloom.compile(module, target)["f"](*arrays)
                results = results if isinstance(results, tuple) else [results]
                for result, wanted in zip(results, expected, strict=True):
                    assert result.shape == wanted.shape
                    np.testing.assert_allclose(result, wanted, rtol=2e-5, atol=1e-6)


def signature(text):
    functions = (op for op in parse_module(text).ops if op.name == "func.func")
    return next(op for op in functions if op.sym_name.data == "f").function_type


def without_addresses(text):
    return re.sub(r"base@ = 0x\w+", "base@", text)


def memrefs_in(text):
    found = []
    for part in text.split("Unranked Memref")[1:]:
        shape = [int(it) for it in re.findall(r"\d+", re.search(r"sizes = \[(.*?)\]", part)[1])]
        numbers = re.findall(r"[^\s,\[\]]+", part.partition("data =")[2])
        found.append(np.array(numbers, float).reshape(shape))
    return found


@pytest.fixture
def mlir(capfd):
    if not shutil.which("mlir-runner-22"):
        pytest.skip("needs mlir-22-tools")
    return Mlir(capfd)
