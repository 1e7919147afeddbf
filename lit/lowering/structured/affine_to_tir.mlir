// RUN: tenloom-opt %s -p affine-to-tir --verify-roundtrip 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// CHECK:       tir.block "statement0"(vi0: spatial 8 = i0, vi1: reduce 4 = i1) init {
// CHECK-LABEL: func.func @row_sums
// CHECK-SAME:    attributes {tenloom.disjoint}
// CHECK-NEXT:    dataflow.launch @nest(%sums, %x)
// CHECK-NEXT:    return
func.func @row_sums(%x: memref<8x4xf32>, %sums: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 4 {
      %term = affine.load %x[%i, %j] : memref<8x4xf32>
      %old = affine.load %sums[%i] : memref<8xf32>
      %new = arith.addf %old, %term : f32
      affine.store %new, %sums[%i] : memref<8xf32>
    }
  }
  return
}

// CHECK-LABEL: func.func private @shift
// CHECK-NEXT:    affine.for
func.func private @shift(%from: memref<8xf32>, %to: memref<8xf32>) {
  // REMARK: affine_to_tir.mlir:[[# @LINE + 1]]:3: remark: this loop stays as it is: %to may overlap %from
  affine.for %i = 1 to 8 {
    %x = affine.load %from[%i - 1] : memref<8xf32>
    affine.store %x, %to[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: func.func @beyond
// CHECK:         affine.for
func.func @beyond(%m: memref<8xf32>, %v: f32) {
  call @shift(%m, %m) : (memref<8xf32>, memref<8xf32>) -> ()
  // REMARK: remark: this loop stays as it is: an index is out of bounds
  affine.for %i = 0 to 9 {
    affine.store %v, %m[%i] : memref<8xf32>
  }
  return
}
