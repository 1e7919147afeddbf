// RUN: tenloom-opt %s -p tir-assert-data-bounds | filecheck %s
// RUN: not tenloom run %s -i count=5 2>&1 | filecheck %s --check-prefix=FAILURE

// The second loop's bound comes from data, so only its access is checked.
// CHECK:      tir.for i to 4 {
// CHECK-NEXT:   tir.store
// CHECK:      tir.for j to n {
// CHECK-NEXT:   %[[INSIDE:.*]] = tir.test
// CHECK-NEXT:   cf.assert %[[INSIDE]]
// CHECK-NEXT:   tir.store
tir.func @main(%count: memref<i32>, %A: memref<4xi32>) {
  %n = tir.load %count[] : memref<i32>
  tir.for i to 4 {
    tir.store %n, %A[i] : memref<4xi32>
  }
  tir.bind n = %n : i32
  tir.for j to n {
    // FAILURE: data_bounds.mlir:19:5: index j is out of bounds
    tir.store %n, %A[j] : memref<4xi32>
  }
}
