// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @split(
// CHECK: tir.for i_0 to 3
// CHECK: tir.for i_1 to 4
// CHECK: tir.block "B"(vi: spatial 10 = i_0 * 4 + i_1) where i_0 * 4 + i_1 < 10
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
tir.func @split(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @split {
  %B = schedule.get_block("B") -> block
  %i = schedule.get_loops(%B) -> loop
  %i.0, %i.1 = schedule.split(%i, factors = [none, 4]) -> loop, loop
}

// -----

tir.func @refused(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @refused {
  %B = schedule.get_block("B") -> block
  %i = schedule.get_loops(%B) -> loop
  // expected-error @below {{does not cover the extent 10}}
  schedule.split(%i, [2, 4])
}

// -----

// CHECK-LABEL: tir.func @fuse(
// CHECK: tir.for i_j to 48
// CHECK: tir.block "Y"(vi: spatial 6 = i_j floordiv 8, vj: spatial 8 = i_j mod 8)
// CHECK: tir.load %X[vi, vj]
// CHECK: tir.store %{{.*}}, %Y[vi, vj]
tir.func @fuse(%X: memref<6x8xf32>, %Y: memref<6x8xf32>) noalias {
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
schedule.sequence @fuse {
  %Y = schedule.get_block("Y") -> block
  %i, %j = schedule.get_loops(%Y) -> loop, loop
  %i_j = schedule.fuse(%i, %j) -> loop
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
  // expected-error @below {{cannot fuse the reduction loop 'k'}}
  schedule.fuse(%i, %k)
}

// -----

// CHECK-LABEL: tir.func @reorder(
// CHECK: tir.for k to 8
// CHECK: tir.for i to 6
// CHECK: tir.block "S"(vi: spatial 6 = i, vk: reduce 8 = k) init
// CHECK: tir.store %{{.*}}, %S[vi]
// CHECK: } body
// CHECK: tir.load %S[vi]
// CHECK: tir.load %X[vi, vk]
// CHECK: tir.store %{{.*}}, %S[vi]
tir.func @reorder(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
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
schedule.sequence @reorder {
  %S = schedule.get_block("S") -> block
  %i, %k = schedule.get_loops(%S) -> loop, loop
  schedule.reorder(%k, %i)
}

// -----

tir.func @refused(%A: memref<10xf32>, %C: memref<10xf32>) noalias {
  %B = tir.alloc : memref<10xf32>
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
  tir.for i to 10 {
    tir.block "C"(vi: spatial 10 = i) {
      %3 = tir.load %B[vi] : memref<10xf32>
      %4 = arith.constant 1.000000e+00 : f32
      %5 = arith.addf %3, %4 : f32
      tir.store %5, %C[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @refused {
  %B = schedule.get_block("B") -> block
  %i = schedule.get_loops(%B) -> loop
  %C = schedule.get_block("C") -> block
  %i_1 = schedule.get_loops(%C) -> loop
  // expected-error @below {{is not around}}
  schedule.reorder(%i, %i_1)
}
