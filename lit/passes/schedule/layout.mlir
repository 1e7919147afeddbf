// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @transform_layout(
// CHECK: %B = tir.alloc : memref<3x4xf32>
// CHECK: tir.for i to 10
// CHECK: tir.block "B"(vi: spatial 10 = i)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi floordiv 4, vi mod 4]
// CHECK: tir.for i to 10
// CHECK: tir.block "C"(vi: spatial 10 = i)
// CHECK: tir.load %B[vi floordiv 4, vi mod 4]
// CHECK: tir.store %{{.*}}, %C[vi]
tir.func @transform_layout(%A: memref<10xf32>, %C: memref<10xf32>) noalias {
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
schedule.sequence @transform_layout {
  %B = schedule.get_block("B") -> block
  schedule.transform_layout(%B, ["write", 0], map<(_0) -> [_0 floordiv 4, _0 mod 4]>)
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
  // expected-error @below {{may send two elements to one place}}
  schedule.transform_layout(%B, "B", map<(_0) -> [_0 floordiv 2]>)
}

// -----

// CHECK-LABEL: tir.func @transform_block_layout(
// CHECK: tir.for i_j to 48
// CHECK: tir.block "Y"(vi_j: spatial 48 = i_j)
// CHECK: tir.load %X[vi_j floordiv 8, vi_j mod 8]
// CHECK: tir.store %{{.*}}, %Y[vi_j floordiv 8, vi_j mod 8]
tir.func @transform_block_layout(%X: memref<6x8xf32>, %Y: memref<6x8xf32>) noalias {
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
schedule.sequence @transform_block_layout {
  %Y = schedule.get_block("Y") -> block
  schedule.transform_block_layout(%Y, map<(_0, _1) -> [_0 * 8 + _1]>)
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
  // expected-error @below {{not provably one to one}}
  schedule.transform_block_layout(%Y, map<(_0, _1) -> [_0 + _1]>)
}

// -----

// CHECK-LABEL: tir.func @round_up(
// CHECK: %B = tir.alloc : memref<12xf32>
// CHECK: tir.for i to 12
// CHECK: tir.block "B"(vi: spatial 12 = i)
// CHECK: tir.load %A[min(vi, 9)]
// CHECK: tir.store %{{.*}}, %B[vi]
// CHECK: tir.for i to 10
// CHECK: tir.block "C"(vi: spatial 10 = i)
// CHECK: tir.load %B[vi]
// CHECK: tir.store %{{.*}}, %C[vi]
tir.func @round_up(%A: memref<10xf32>, %C: memref<10xf32>) noalias {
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
schedule.sequence @round_up {
  %B = schedule.get_block("B") -> block
  schedule.round_up(%B, [4])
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
  // expected-error @below {{a repeated term would change a reduction}}
  schedule.round_up(%S, [1, 3])
}
