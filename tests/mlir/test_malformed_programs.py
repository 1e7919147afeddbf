"""An op that makes no sense, or that tenloom cannot compile, is an error at its line."""

import pytest

import tenloom

FUNCTION = """func.func @f(%x: T4, %y: T2x2, %u: tensor<4xi32>, %n: index, %s: f32) -> T4 {{
  {}
  return %x : T4
}}"""
OPS = {
    "%r = tensor.empty() : tensor<?xf32>": "an operand for each dynamic size",
    "%r = tensor.extract %y[%n] : T2x2": "an index for each dimension",
    "%r = tensor.insert %s into %y[%n] : T2x2": "an index for each dimension",
    "%r = tensor.from_elements %s, %s : T4": "an operand for each element",
    "%r = tensor.extract_slice %x[1] [4] [1] : T4 to T4": "not within",
    "%r = tensor.extract_slice %x[0] [%n] [1] : T4 to T4": "is no tensor<4xf32>",
    "%r = tensor.extract_slice %y[0] [4] [1] : T2x2 to T4": "for each dimension",
    "%r = tensor.insert_slice %u into %x[0] [4] [1] : tensor<4xi32> into T4": "is no tensor<4xi32>",
    "%r = tensor.collapse_shape %y [[0, 1]] : T2x2 into tensor<9xf32>": "the same elements",
    "%r = tensor.pad %x low[-1] high[1] { ^bb0(%i: index): tensor.yield %s : f32 } : T4 to T4": (
        "a negative width"
    ),
    "%r:2 = arith.mulsi_extended %u, %u : tensor<4xi32>": "cannot compile 'arith.mulsi_extended'",
    "linalg.exp ins(%x : T4) outs(%x : T4)": "a result for each",
    "%r = linalg.exp ins(%x : T4) outs(%x : T4) -> T2x2": "a result for each",
    "%r = linalg.transpose ins(%y : T2x2) outs(%y : T2x2) permutation = [0, 0]": "no permutation",
    "%r = linalg.transpose ins(%y : T2x2) outs(%y : T2x2) permutation = [0, 2]": "no permutation",
    "%m = memref.alloc() : memref<18446744073709551616xf32>": "a size must be below",
    "%r = linalg.contract ins(%x, %x : T4, T4) outs(%x : T4) -> T4": "expected 'indexing_maps'",
    "%r = linalg.softmax dimension(0) ins(%u : tensor<4xi32>) outs(%x : T4) -> T4": "floats",
    "%r = linalg.softmax dimension(0) ins(%y : T2x2) outs(%x : T4) -> T4": "one rank",
    "%m = memref.alloc() : memref<4xf32>"
    " %t = bufferization.to_tensor %m restrict writable : memref<4xf32> to T4"
    " %r = bufferization.materialize_in_destination %x in %t : (T4, T4) -> T4": "into buffer",
    "scf.forall (%i) in (2) { scf.forall.in_parallel {"
    " tensor.parallel_insert_slice %x into %x[0] [4] [1] : T4 into T4 } }": "shared outputs",
}


@pytest.mark.parametrize(("op", "message"), OPS.items(), ids=range(len(OPS)))
def test_the_error_is_located(op, message):
    text = FUNCTION.format(op).replace("T4", "tensor<4xf32>").replace("T2x2", "tensor<2x2xf32>")
    with (
        pytest.raises(tenloom.TenloomError, match=f"^<string>:2:.*{message}"),
        tenloom.transform.PassContext(3, None, ["linalg-to-relay"]),
    ):
        tenloom.compile(tenloom.parse(text))
