// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @blockize(
// CHECK: tir.for i to 6
// CHECK: tir.for k_0 to 2
// CHECK: tir.block "S_o"(vi_o: spatial 6 = i, vk_o: reduce 2 = k_0) init
// CHECK: tir.block "S_init"(vi: spatial 6 = vi_o)
// CHECK: tir.store %{{.*}}, %S[vi]
// CHECK: } body
// CHECK: tir.for k_1 to 4
// CHECK: tir.block "S"(vi: spatial 6 = vi_o, vk: reduce 8 = vk_o * 4 + k_1)
// CHECK: tir.load %S[vi]
// CHECK: tir.load %X[vi, vk]
// CHECK: tir.store %{{.*}}, %S[vi]
tir.func @blockize(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
  tir.for i to 6 {
    tir.for k to 8 {
      tir.block "S"(vi: spatial 6 = i, vk: reduce 8 = k) init {
        %0 = arith.constant 0.000000e+00 : f32
        tir.store %0, %S[vi] : memref<6xf32>
      } body {
        %1 = tir.load %S[vi] : memref<6xf32>
        %2 = tir.load %X[vi, vk] : memref<6x8xf32>
        %3 = arith.addf %1, %2 : f32
        tir.store %3, %S[vi] : memref<6xf32>
      }
    }
  }
}
schedule.sequence @blockize {
  %S = schedule.get_block("S") -> block
  %i, %k = schedule.get_loops(%S) -> loop, loop
  %k.0, %k.1 = schedule.split(%k, factors = [none, 4]) -> loop, loop
  %S_o = schedule.blockize(%k.1) -> block
}

// -----

tir.func @refused(%X: memref<6x8xf32>, %Y: memref<6x8xf32>) noalias {
  tir.for i to 6 {
    tir.for j to 8 {
      tir.block "Y"(vi: spatial 6 = i, vj: spatial 8 = j) {
        %0 = tir.load %X[vi, vj] : memref<6x8xf32>
        %1 = arith.constant 2.000000e+00 : f32
        %2 = arith.mulf %0, %1 : f32
        tir.store %2, %Y[vi, vj] : memref<6x8xf32>
      }
    }
  }
}
schedule.sequence @refused {
  %Y = schedule.get_block("Y") -> block
  %i, %j = schedule.get_loops(%Y) -> loop, loop
  %i_j = schedule.fuse(%i, %j) -> loop
  %i_j.0, %i_j.1 = schedule.split(%i_j, [none, 5]) -> loop, loop
  // expected-error @below {{no sum of an outer and an inner part}}
  schedule.blockize(%i_j.1)
}
