// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// CHECK-LABEL: tir.func private @row_sums(%A: !tir.buffer<[n, 30], f32>, %B: !tir.buffer<[n], f32>) noalias {
// CHECK:   tir.for i to n parallel {
// CHECK:     tir.for a to 8 {
// CHECK:       tir.for b to 4 unrolled {
// CHECK:         tir.block "sum"(vi: spatial n = i, vk: reduce 30 = a * 4 + b) where a * 4 + b < 30 init {
// CHECK:         } body {
// CHECK:           tir.load %A[vi, vk] : !tir.buffer<[n, 30], f32>
tir.func private @row_sums(%A: !tir.buffer<[n, 30], f32>, %B: !tir.buffer<[n], f32>) noalias {
  tir.for i to n parallel {
    tir.for a to 8 {
      tir.for b to 4 unrolled {
        tir.block "sum"(vi: spatial n = i, vk: reduce 30 = 4 * a + b) where 4 * a + b <= 29 init {
          %zero = arith.constant 0.0 : f32
          tir.store %zero, %B[vi] : !tir.buffer<[n], f32>
        } body {
          %total = tir.load %B[vi] : !tir.buffer<[n], f32>
          %x = tir.load %A[vi, vk] : !tir.buffer<[n, 30], f32>
          %sum = arith.addf %total, %x : f32
          tir.store %sum, %B[vi] : !tir.buffer<[n], f32>
        }
      }
    }
  }
}

// CHECK: tir.func @scalars(%{{.*}} as "row ids": memref<4xi32>, count: index, %byte: ui8, %O: memref<8xui8>) {
// CHECK:   %[[T:.*]] = tir.alloc "local" : memref<ui8>
// CHECK:   tir.bind k = %[[K:.*]] : i32
// CHECK:   tir.test(1 <= k, k < count)
// CHECK:     tir.value k * 2 : i8
// CHECK:   tir.store %byte, %O[%[[K]]] : memref<8xui8>
tir.func @scalars(%I as "row ids": memref<4xi32>, count: index, %byte: ui8, %O: memref<8xui8>) {
  %T = tir.alloc "local" : memref<ui8>
  %k = tir.load %I[0] : memref<4xi32>
  tir.bind k = %k : i32
  %inside = tir.test(0 < k, k < count)
  scf.if %inside {
    %twice = tir.value k * 2 : i8
    tir.store %twice, %T[] : memref<ui8>
  }
  tir.store %byte, %O[%k] : memref<8xui8>
}
