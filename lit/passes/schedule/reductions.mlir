// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @decompose_reduction(
// CHECK: tir.for i to 6
// CHECK: tir.block "S_init"(vi: spatial 6 = i)
// CHECK: tir.store %{{.*}}, %S[vi]
// CHECK: tir.for k to 8
// CHECK: tir.block "S_update"(vi: spatial 6 = i, vk: reduce 8 = k)
// CHECK: tir.load %S[vi]
// CHECK: tir.load %X[vi, vk]
// CHECK: tir.store %{{.*}}, %S[vi]
tir.func @decompose_reduction(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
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
schedule.sequence @decompose_reduction {
  %S_update = schedule.get_block("S") -> block
  %i, %k = schedule.get_loops(%S_update) -> loop, loop
  %S_init = schedule.decompose_reduction(%S_update, %k) -> block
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
  // expected-error @below {{it has no init}}
  schedule.decompose_reduction(%Y, %j)
}

// -----

// CHECK-LABEL: tir.func @rfactor(
// CHECK: %S_rf = tir.alloc : memref<6x4xf32>
// CHECK: tir.for i to 6
// CHECK: tir.for k_0 to 2
// CHECK: tir.for k_1 to 4
// CHECK: tir.block "S_rf"(vi: spatial 6 = i, vk_0: reduce 2 = k_0, vk_1: spatial 4 = k_1) init
// CHECK: tir.store %{{.*}}, %S_rf[vi, vk_1]
// CHECK: } body
// CHECK: tir.load %S_rf[vi, vk_1]
// CHECK: tir.load %X[vi, vk_0 * 4 + vk_1]
// CHECK: tir.store %{{.*}}, %S_rf[vi, vk_1]
// CHECK: tir.for i to 6
// CHECK: tir.for k_1 to 4
// CHECK: tir.block "S"(vi: spatial 6 = i, vk_1: reduce 4 = k_1) init
// CHECK: tir.store %{{.*}}, %S[vi]
// CHECK: } body
// CHECK: tir.load %S[vi]
// CHECK: tir.load %S_rf[vi, vk_1]
// CHECK: tir.store %{{.*}}, %S[vi]
tir.func @rfactor(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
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
schedule.sequence @rfactor {
  %S = schedule.get_block("S") -> block
  %i, %k = schedule.get_loops(%S) -> loop, loop
  %k.0, %k.1 = schedule.split(%k, factors = [none, 4]) -> loop, loop
  %S_rf = schedule.rfactor(%k.1, factor_axis = 1) -> block
}

// -----

tir.func @refused(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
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
schedule.sequence @refused {
  %S = schedule.get_block("S") -> block
  %i, %k = schedule.get_loops(%S) -> loop, loop
  // expected-error @below {{must be a reduction loop}}
  schedule.rfactor(%i, 0)
}
