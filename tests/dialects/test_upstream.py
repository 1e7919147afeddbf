"""Each workaround for xDSL, beside the fault that calls for it.

When one of these fails after an upgrade, xDSL has caught up, and the workaround can go.
"""

import pytest
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.parser import Parser
from xdsl.transforms import get_all_passes
from xdsl.utils.exceptions import DiagnosticException, ParseError

from tenloom.dialects.text import parse_module
from tenloom.dialects.upstream import DIALECTS

VALUES = """%m: memref<?xf32>, %i: index, %c: i1, %x: f32, %f: vector<4xf32>, %n: vector<4xi32>,
            %k: vector<4xi1>, %p: !llvm.ptr, %l: i64"""
ACCESS = "memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>"
KERNELS = "builtin.module { gpu.module @m { gpu.func @k() kernel { gpu.return } } }"

REJECTED_BY_XDSL = {
    "affine.if": "affine.if affine_set<(d0) : (d0 >= 0)>(%i) {}",
    "affine.max": "%0 = affine.max affine_map<(d0) -> (d0, 0)>(%i)",
    "affine.parallel": "affine.parallel (%j) = (0) to (4) {}",
    "arith.cmpf": "%0 = arith.cmpf olt, %f, %f : vector<4xf32> \n vector.maskedstore %m[%i], %0, %f"
    " : memref<?xf32>, vector<4xi1>, vector<4xf32>",
    "arith.cmpi": '%0 = "arith.cmpi"(%n, %n) <{predicate = 0}>'
    " : (vector<4xi32>, vector<4xi32>) -> vector<4xi1>",
    "arith.divsi": "%0 = arith.divsi %l, %l exact : i64",
    "arith.divui": "%0 = arith.divui %l, %l exact : i64",
    "arith.extf": "%0 = arith.extf %x fastmath<nnan> : f32 to f64",
    "arith.extsi": "%0 = arith.extsi %n : vector<4xi32> to vector<4xi64>",
    "arith.extui": "%0 = arith.extui %n : vector<4xi32> to vector<4xi64>",
    "arith.fptosi": "%0 = arith.fptosi %f : vector<4xf32> to vector<4xi8>",
    "arith.fptoui": "%0 = arith.fptoui %f : vector<4xf32> to vector<4xi8>",
    "arith.index_cast": "%0 = arith.index_cast %n : vector<4xi32> to vector<4xindex>",
    "arith.index_castui": "%0 = arith.index_castui %i : index to i32",
    "arith.remf": "%0 = arith.remf %x, %x : f32",
    "arith.select": "%0 = arith.select %k, %f, %f : vector<4xi1>, vector<4xf32>",
    "arith.shrsi": "%0 = arith.shrsi %l, %l exact : i64",
    "arith.shrui": "%0 = arith.shrui %l, %l exact : i64",
    "arith.sitofp": "%0 = arith.sitofp %n : vector<4xi32> to vector<4xf32>",
    "arith.truncf": "%0 = arith.truncf %x downward : f32 to f16",
    "arith.trunci": "%0 = arith.trunci %n : vector<4xi32> to vector<4xi8>",
    "arith.uitofp": "%0 = arith.uitofp %n : vector<4xi32> to vector<4xf32>",
    "gpu.alloc": "%0 = gpu.alloc (%i) : memref<?xf32>",
    "gpu.barrier": "gpu.barrier",
    "gpu.binary": 'builtin.module { gpu.binary @b [#gpu.object<#nvvm.target<chip = "sm_80">,'
    ' assembly = "">] }',
    "gpu.block_id": "%0 = gpu.block_id x",
    "gpu.dealloc": "gpu.dealloc %m : memref<?xf32>",
    "gpu.func": KERNELS,
    "gpu.launch_func": "gpu.launch_func @m::@k blocks in (%i, %i, %i) threads in (%i, %i, %i)",
    "gpu.memcpy": "gpu.memcpy %m, %m : memref<?xf32>, memref<?xf32>",
    "gpu.module": KERNELS,
    "gpu.return": KERNELS,
    "gpu.shuffle": "%w = arith.constant 1 : i32 %0, %1 = gpu.shuffle xor %x, %w, %w : f32",
    "gpu.thread_id": "%0 = gpu.thread_id y upper_bound 8",
    "gpu.wait": "gpu.wait",
    "llvm.addrspacecast": "%0 = llvm.addrspacecast %p : !llvm.ptr to !llvm.ptr<3>",
    "llvm.br": "llvm.br ^a {loop_annotation = #llvm.loop_annotation<unroll = <full = true>>} ^a:",
    "llvm.extractelement": "%0 = llvm.extractelement %f[%l : i64] : vector<4xf32>",
    "llvm.fcmp": '%0 = "llvm.fcmp"(%f, %f) <{predicate = 1}>'
    " : (vector<4xf32>, vector<4xf32>) -> vector<4xi1>",
    "llvm.fptosi": "%0 = llvm.fptosi %x : f32 to i8",
    "llvm.fptoui": "%0 = llvm.fptoui %x : f32 to i8",
    "llvm.getelementptr": "%0 = llvm.getelementptr %p[%n]"
    " : (!llvm.ptr, vector<4xi32>) -> vector<4x!llvm.ptr>, f32",
    "llvm.mlir.poison": "%0 = llvm.mlir.poison : f32",
    "llvm.select": "%0 = llvm.select %k, %f, %f : vector<4xi1>, vector<4xf32>",
    "llvm.trunc": '%0 = "llvm.trunc"(%l) <{overflowFlags = 0 : i32}> : (i64) -> i8',
    "llvm.uitofp": "%0 = llvm.uitofp %l : i64 to f32",
    "memref.cast": "%0 = memref.cast %m : memref<?xf32> to memref<4xf32>",
    "memref.copy": "memref.copy %m, %m : memref<?xf32> to memref<?xf32>",
    "memref.global": "builtin.module { memref.global @g : memref<f32> = dense<1.0> }",
    "memref.prefetch": "memref.prefetch %m[%i], write, locality<0>, data : memref<?xf32>",
    "memref.rank": "%0 = memref.rank %m : memref<?xf32>",
    "memref.extract_aligned_pointer_as_index": "%0 = memref.extract_aligned_pointer_as_index %m"
    " : memref<?xf32> -> index",
    "nvgpu.ldmatrix": "%s = memref.alloc() : memref<256xf16, 3> %0 = nvgpu.ldmatrix %s[%i]"
    " {numTiles = 4 : i32, transpose = true} : memref<256xf16, 3> -> vector<4x2xf16>",
    "scf.for": "%0 = scf.for %j = %i to %i step %i iter_args(%y = %x) -> f32 {scf.yield %y : f32}",
    "scf.if": "%0 = scf.if %c -> f32 { scf.yield %x : f32 } else { scf.yield %x : f32 }",
    "scf.parallel": "scf.parallel (%j) = (%i) to (%i) step (%i) {}",
    "scf.while": "scf.while : () -> () { scf.condition(%c) } do { scf.yield }",
    "vector.gather": f"%0 = vector.gather %m[%i] [%n], %k, %f : {ACCESS} into vector<4xf32>",
    "vector.print": "vector.print %x : f32",
    "vector.scatter": f"vector.scatter %m[%i] [%n], %k, %f : {ACCESS}",
    "vector.step": "%0 = vector.step : vector<4xindex>",
}
MISREAD_BY_XDSL = {
    "affine.load": "%0 = affine.load %m[%i] : memref<?xf32>",
    "affine.store": "affine.store %x, %m[%i] : memref<?xf32>",
    "affine.vector_load": "%0 = affine.vector_load %m[%i] : memref<?xf32>, vector<4xf32>",
    "affine.vector_store": "affine.vector_store %f, %m[%i] : memref<?xf32>, vector<4xf32>",
}


INPUT_ONLY = ("affine_digits", "scf_forall", "vector_shapes", "vector_reductions")


def in_function(body):
    return f"func.func @f({VALUES}) {{\n{body}\nfunc.return\n}}"


def stock(body, *passes):
    context = Context()
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    module = Parser(context, in_function(body)).parse_module()
    module.verify()
    for name in passes:
        get_all_passes()[name]()().apply(context, module)
    return module


def test_every_replacement_is_listed():
    ours = {
        op.name
        for name, load in DIALECTS.items()
        if name not in ("index", "linalg", "tensor")  # `tests/mlir` has these, and the next.
        for op in load().operations
        if op.__module__.startswith("tenloom") and op.__module__.split(".")[-1] not in INPUT_ONLY
    }
    assert ours == {*REJECTED_BY_XDSL, *MISREAD_BY_XDSL}


def test_every_replacement_derives_from_the_op_that_it_replaces():
    theirs = get_all_dialects()
    for name in DIALECTS.keys() & theirs.keys():
        originals = {op.name: op for op in theirs[name]().operations}
        for op in DIALECTS[name]().operations:
            assert issubclass(op, originals.get(op.name, op)), op.name


@pytest.mark.parametrize("name", REJECTED_BY_XDSL)
def test_xdsl_rejects(name):
    assert name in {op.name for op in parse_module(in_function(REJECTED_BY_XDSL[name])).walk()}
    with pytest.raises((ParseError, DiagnosticException)):
        stock(REJECTED_BY_XDSL[name])


@pytest.mark.parametrize("name", MISREAD_BY_XDSL)
def test_xdsl_reads_a_dimension_as_a_symbol(name):
    modules = (stock(MISREAD_BY_XDSL[name]), parse_module(in_function(MISREAD_BY_XDSL[name])))
    dims = [op.map.data.num_dims for module in modules for op in module.walk() if op.name == name]
    assert dims == [0, 1]


def test_xdsl_rejects_a_symbol_as_a_divisor():
    body = "%0 = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%i)[%i]"
    assert "d0 mod s0" in str(parse_module(in_function(body)))
    with pytest.raises(NotImplementedError):
        stock(body)


def test_xdsl_lowers_mod_to_a_signed_remainder():
    body = "%0 = affine.apply affine_map<(d0) -> (d0 mod 4)>(%i) memref.store %x, %m[%0]"
    body += " : memref<?xf32>"
    assert "arith.remsi" in str(stock(body, "lower-affine"))


def test_xdsl_leaves_while_loops_structured():
    body = 'scf.while () : () -> () { scf.condition(%c) } do { cf.assert %c, "x" scf.yield }'
    assert "scf.while" in str(stock(body, "convert-scf-to-cf"))


def test_xdsl_cannot_convert_to_the_llvm_dialect():
    assert not {"convert-to-llvm", "convert-arith-to-llvm"} & get_all_passes().keys()
