// RUN: tenloom-opt %s -p tir-lower-blocks | filecheck %s

// The init goes ahead of the reduction loop, so it runs even when n is zero.
// CHECK-LABEL: @column_sums
// CHECK-NEXT: tir.for j to 4 {
// CHECK-NEXT:   %[[GUARD:.*]] = tir.test(j < 3)
// CHECK-NEXT:   scf.if %[[GUARD]] {
// CHECK-NEXT:     %[[ZERO:.*]] = arith.constant 0
// CHECK-NEXT:     tir.store %[[ZERO]], %B[j]
// CHECK:      tir.for k to n {
// CHECK-NEXT:   tir.for j to 4 {
// CHECK:          tir.load %A[k, j]
// CHECK-NOT:  tir.block
tir.func @column_sums(%A: !tir.buffer<[n, 3], i32>, %B: memref<3xi32>) {
  tir.for k to n {
    tir.for j to 4 {
      tir.block "B"(vj: spatial 3 = j, vk: reduce n = k) where j < 3 init {
        %zero = arith.constant 0 : i32
        tir.store %zero, %B[vj] : memref<3xi32>
      } body {
        %total = tir.load %B[vj] : memref<3xi32>
        %x = tir.load %A[vk, vj] : !tir.buffer<[n, 3], i32>
        %sum = arith.addi %total, %x : i32
        tir.store %sum, %B[vj] : memref<3xi32>
      }
    }
  }
}

// One loop drives both kinds of axis, so the init stays inside, under a test.
// CHECK-LABEL: @fused
// CHECK-NEXT: tir.for f to 6 {
// CHECK-NEXT:   %[[FIRST:.*]] = tir.test(f mod 3 < 1)
// CHECK-NEXT:   scf.if %[[FIRST]] {
// CHECK-NEXT:     tir.store %x, %B[f floordiv 3]
tir.func @fused(%B: memref<2xi32>, %x: ui32) {
  tir.for f to 6 {
    tir.block "B"(vi: spatial 2 = f floordiv 3, vk: reduce 3 = f mod 3) init {
      tir.store %x, %B[vi] : memref<2xi32>
    } body {
      %total = tir.load %B[vi] : memref<2xi32>
      %sum = arith.addi %total, %x : i32
      tir.store %sum, %B[vi] : memref<2xi32>
    }
  }
}
