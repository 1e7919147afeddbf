"""Raised loops compute what the same loops do as they are written."""

import warnings

import numpy as np
import pytest

import tenloom
from tenloom.dialects.text import parse_module
from tenloom.lowering.registry import parse_passes
from tenloom.passes.manager.runner import run_passes
from tenloom.runtime.errors import Remark

M = "memref<12x12xf32>"
LOAD = (
    "%x = affine.load %A[%i, %k] : M  %y = affine.load %B[%k, %j] : M  %p = arith.mulf %x, %y : f32"
)
UPDATE = (
    "%c = affine.load %C[%i, %j] : M  %s = arith.addf %c, %p : f32  affine.store %s, %C[%i, %j] : M"
)
COPY = "%x = affine.load {} : M  affine.store %x, {} : M"


def loops(names, body, bounds="0 to 12"):
    for name in reversed(names):
        body = f"affine.for %{name} = {bounds} {{\n{body}\n}}"
    return body


def carried(name, start, body, result="t"):
    return f"""
    %{result} = affine.for %{name} = 0 to 12 iter_args(%{name}_sum = %{start}) -> (f32) {{
      {body}
      affine.yield %{name}_next : f32
    }}"""


RAISED = {
    "product": loops("ijk", LOAD + UPDATE),
    "reordered": loops("kij", LOAD + UPDATE),
    "cleared first": loops("ij", "affine.store %zero, %C[%i, %j] : M" + loops("k", LOAD + UPDATE)),
    "hoisted load": loops(
        "ik",
        "%x = affine.load %A[%i, %k] : M"
        + loops("j", "%y = affine.load %B[%k, %j] : M  %p = arith.mulf %x, %y : f32" + UPDATE),
    ),
    "carried": loops(
        "ij",
        carried("k", "alpha", LOAD + " %k_next = arith.addf %k_sum, %p : f32")
        + "affine.store %t, %C[%i, %j] : M",
    ),
    "carried twice": loops(
        "i",
        carried(
            "j",
            "zero",
            carried("k", "j_sum", LOAD + " %k_next = arith.addf %k_sum, %p : f32", "j_next"),
        )
        + "affine.store %t, %C[%i, 0] : M",
    ),
    "stencil": loops("ij", COPY.format("%A[%i - 1, %j + 1]", "%C[%i, %j]"), "1 to 11 step 2"),
    "open bound": loops("ijk", LOAD + UPDATE, "0 to %n"),
    "running rows": loops("ij", COPY.format("%C[%i, %j - 1]", "%C[%i, %j]"), "1 to 12"),
}
LEFT = {
    "a loop has no iterations": loops("ij", loops("k", LOAD + UPDATE, "3 to 2")),
    "each iteration needs what an earlier one wrote": loops(
        "ij", COPY.format("%C[%j, %i]", "%C[%i, %j]")
    ),
    "different iterations meet in %C": loops(
        "i",
        COPY.format("%A[%i, 0]", "%C[%i, 0]")
        + COPY.format("%C[11 - %i, 0]", "%B[%i, 0]").replace("%x", "%y"),
    ),
    "%C changes between a load and its use": loops(
        "ij",
        "%x = affine.load %C[%i, %j] : M  affine.store %zero, %C[%i, %j] : M"
        " affine.store %x, %B[%i, %j] : M",
    ),
    "the loops do not cover a box": loops(
        "i", loops("j", COPY.format("%A[%i, %j]", "%C[%i, %j]"), "0 to affine_map<(d) -> (d)>(%i)")
    ),
    "a value that a loop carries is used along the way": loops(
        "i",
        carried(
            "k",
            "zero",
            "%x = affine.load %A[%i, %k] : M  %k_next = arith.addf %k_sum, %x : f32"
            " affine.store %k_next, %C[%i, %k] : M",
        ),
    ),
    "%C may overlap %D": "%D = memref.cast %C : M to memref<?x?xf32>"
    + loops("ij", "%x = affine.load %D[%j, %i] : memref<?x?xf32>  affine.store %x, %C[%i, %j] : M"),
}


def both_ways(body):
    """The module after the pass, its remarks, and what it and the original leave in memory."""
    text = f"""func.func @main(%A: M, %B: M, %C: M, %alpha: f32, %n: index) {{
      %zero = arith.constant 0.0 : f32
      {body}
      return
    }}""".replace(" M", f" {M} ")
    module, outcomes = parse_module(text), []
    with warnings.catch_warnings(record=True, action="always", category=Remark) as remarks:
        run_passes(parse_passes("affine-to-tir"), module)
    for each in (module, parse_module(text)):
        arrays = np.random.default_rng(0).integers(-4, 5, (3, 12, 12)).astype("float32")
        tenloom.compile(each)(*arrays, 2.0, 7)
        outcomes.append(arrays)
    np.testing.assert_array_equal(*outcomes)
    return module, [str(it.message) for it in remarks]


@pytest.mark.parametrize("name", RAISED)
def test_a_safe_nest_is_raised(name):
    module, remarks = both_ways(RAISED[name])
    assert not remarks
    assert "affine.for" not in {op.name for op in module.walk()}


@pytest.mark.parametrize("reason", LEFT)
def test_any_other_is_left_with_the_reason(reason):
    module, remarks = both_ways(LEFT[reason])
    assert [it.partition(" remark: ")[2] for it in remarks] == [
        f"this loop stays as it is: {reason}"
    ]
    assert "tir.func" not in {op.name for op in module.walk()}


def test_what_the_proof_assumes_is_checked_at_the_call():
    model = tenloom.compile(both_ways(RAISED["open bound"])[0])
    a, b, c = np.zeros((3, 12, 12), "float32")
    with pytest.raises(tenloom.TenloomError, match="shares memory"):
        model(a, b, a, 2.0, 7)
    with pytest.raises(tenloom.TenloomError, match="an index is out of bounds"):
        model(a, b, c, 2.0, 13)
    model(a, b, c, 2.0, -1)
