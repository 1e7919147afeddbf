"""A dialect that joins the pipeline, at each level and in each place."""

from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects import arith
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import Pure

import tenloom
from tenloom.dialects import plugins
from tenloom.dialects.relay.operators.arithmetic import MultiplyOp
from tenloom.lowering.pipeline import all_steps, register_lowering
from tenloom.tools import opt

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
GRAPH = """relay.func @main(%x: tensor<3xf32>) {
  %y = "toy.square"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %z = relay.add(%y, %y)
  relay.return %z
}"""
KERNEL = """tir.func @main(%a: !tir.buffer<[3], f32>) {
  tir.for i to 3 {
    %x = tir.load %a[i] : !tir.buffer<[3], f32>
    %y = "toy.square"(%x) : (f32) -> f32
    %z = arith.addf %y, %y : f32
    tir.store %z, %a[i] : !tir.buffer<[3], f32>
  }
}"""
LOOPS = """func.func @main(%a: memref<3xf32>) {
  affine.for %i = 0 to 3 {
    %x = affine.load %a[%i] : memref<3xf32>
    %y = "toy.square"(%x) : (f32) -> f32
    %z = arith.addf %y, %y : f32
    affine.store %z, %a[%i] : memref<3xf32>
  }
  return
}"""


@irdl_op_definition
class SquareOp(IRDLOperation):
    name = "toy.square"
    x = operand_def()
    result = result_def()
    traits = traits_def(Pure())


Toy = Dialect("toy", [SquareOp])


class LowerToy(ModulePass):
    name = "lower-toy"

    def apply(self, ctx, op):
        for square in [it for it in op.walk() if isinstance(it, SquareOp)]:
            multiply = MultiplyOp if isinstance(square.x.type, TensorType) else arith.MulfOp
            Rewriter.replace_op(square, multiply(square.x, square.x))


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", [])


@pytest.mark.parametrize(
    ("text", "before"),
    [
        (GRAPH, None),
        (GRAPH, "fuse-ops"),
        (KERNEL, None),
        (KERNEL, "tir-to-affine"),
        (LOOPS, "scf-to-cf"),
        (LOOPS, "tir-to-gpu"),
    ],
    ids=lambda value: value and value.split()[0],
)
def test_a_registered_dialect_compiles(text, before):
    register_lowering(Toy, before=before)(LowerToy)
    x = np.array([1, -2, 3], "float32")
    result = tenloom.compile(tenloom.parse(text))(x)
    assert (x if result is None else result).tolist() == [2, 8, 18]


def test_a_lowering_may_go_before_another():
    class Earlier(LowerToy):
        name = "earlier"

    register_lowering(Toy, before="simplify-expr")(LowerToy)
    register_lowering(Dialect("other"), before="lower-toy")(Earlier)
    names = [step.name for step in all_steps()]
    assert names.count("lower-toy") == 1
    assert names[names.index("earlier") :][:3] == ["earlier", "lower-toy", "simplify-expr"]


def test_an_unknown_place_is_refused():
    with pytest.raises(tenloom.TenloomError, match="did you mean 'fuse-ops'"):
        register_lowering(Toy, before="fuse-op")(LowerToy)


def test_the_example_dialect_goes_through_check_results(capsys):
    files = [EXAMPLE / "lit/dialect.mlir", "--load", EXAMPLE / "tenloom_poly.py"]
    assert opt.main([*map(str, files), "--check-results", "-p", "cse,lower-poly"]) == 0
    assert capsys.readouterr().out.count("relay.multiply") == 2
