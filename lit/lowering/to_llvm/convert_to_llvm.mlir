// RUN: tenloom-opt %s -p convert-to-llvm --split-input-file --verify-diagnostics | filecheck %s

// A memref is its pointer and its dynamic sizes. Vectors are aligned to their elements only.
// CHECK-LABEL: llvm.func @row(
// CHECK-SAME: %{{.*}}: !llvm.ptr, %[[M:.*]]: !llvm.ptr {llvm.noalias}, %[[COLUMNS:.*]]: i64, %[[I:.*]]: i64, %[[OUT:.*]]: !llvm.ptr) -> !llvm.ptr
// CHECK: %[[AT:.*]] = llvm.mul %[[I]], %[[COLUMNS]] overflow<nsw>
// CHECK: %[[P:.*]] = llvm.getelementptr inbounds %[[M]][%[[AT]]]
// CHECK: %[[V:.*]] = llvm.load %[[P]] {alignment = 4 : i64}
// CHECK: llvm.store %[[V]], %[[OUT]]
// CHECK-NOT: tenloom.entry
func.func private @row(%m: memref<4x?xf32> {llvm.noalias}, %i: index) -> vector<16xf32> {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%i, %c0] : memref<4x?xf32>, vector<16xf32>
  return %v : vector<16xf32>
}

// -----

// An alloca moves to the first block, and a public function gets an entry.
// CHECK-LABEL: llvm.func @hoist(
// CHECK: llvm.alloca
// CHECK: llvm.br
// CHECK: llvm.func @hoist.entry{{.*}}tenloom.entry = "hoist"{{.*}}{kind = "scalar", name = "again", dtype = "bool"}
func.func @hoist(%again: i1) {
  cf.br ^loop
^loop:
  %m = memref.alloca() : memref<8xf32>
  cf.cond_br %again, ^loop, ^done
^done:
  return
}

// -----

// expected-error @below {{gives input 'x' as float32 of shape (n,), but its type is memref<4xf32>}}
func.func @untrue(%x: memref<4xf32>) attributes {tenloom.signature = {
    parameters = [{kind = "input", name = "x", dtype = "float32", shape = ["n"]}]}} {
  return
}

// -----

func.func private @elsewhere() -> (f32, f32)

func.func @two_results() {
  // expected-error @below {{a C function returns at most one value}}
  %r:2 = call @elsewhere() : () -> (f32, f32)
  return
}

// -----

func.func @matrix() {
  // expected-error @below {{a vector needs one fixed dimension}}
  %0 = arith.constant dense<0.0> : vector<2x2xf32>
  return
}

// -----

func.func @structured(%c: i1) {
  // expected-error @below {{cannot convert 'scf.if' to the llvm dialect}}
  scf.if %c {
  }
  return
}

// -----

func.func @rounding(%x: f32) -> f16 {
  // expected-error @below {{cannot compile 'arith.truncf' with rounding mode upward}}
  %y = arith.truncf %x upward : f32 to f16
  return %y : f16
}
