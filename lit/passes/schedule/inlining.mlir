// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @compute_inline(
// CHECK: tir.for i to 10
// CHECK: tir.block "C"(vi: spatial 10 = i)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %C[vi]
tir.func @compute_inline(%A: memref<10xf32>, %C: memref<10xf32>) noalias {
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
schedule.sequence @compute_inline {
  %B = schedule.get_block("B") -> block
  schedule.compute_inline(%B)
}

// -----

tir.func @refused(%A: memref<10xf32>, %B: memref<10xf32>, %C: memref<10xf32>) noalias {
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
  // expected-error @below {{the caller sees buffer 'B'}}
  schedule.compute_inline(%B)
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
  // expected-error @below {{is a reduction}}
  schedule.compute_inline(%S)
}

// -----

// CHECK-LABEL: tir.func @reverse_compute_inline(
// CHECK: tir.for i to 10
// CHECK: tir.block "B"(vi: spatial 10 = i)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %C[vi]
tir.func @reverse_compute_inline(%A: memref<10xf32>, %C: memref<10xf32>) noalias {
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
schedule.sequence @reverse_compute_inline {
  %C = schedule.get_block("C") -> block
  schedule.reverse_compute_inline(%C)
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
  // expected-error @below {{exactly one producer}}
  schedule.reverse_compute_inline(%B)
}

// -----

// The producer then runs only where the consumer read.
// CHECK-LABEL: tir.func @cropped(
// CHECK: tir.block "B"(vi: spatial 6 = i, vj: spatial 8 = j) where 1 <= i, i < 5 {
// CHECK: tir.store %{{.*}}, %C[vi - 1, vj]
// CHECK-NOT: tir.block
tir.func @cropped(%A: memref<6x8xf32>, %C: memref<4x8xf32>) noalias {
  %B = tir.alloc : memref<6x8xf32>
  tir.for i to 6 {
    tir.for j to 8 {
      tir.block "B"(vi: spatial 6 = i, vj: spatial 8 = j) {
        %0 = tir.load %A[vi, vj] : memref<6x8xf32>
        tir.store %0, %B[vi, vj] : memref<6x8xf32>
      }
    }
  }
  tir.for i to 4 {
    tir.for j to 8 {
      tir.block "C"(vi: spatial 4 = i, vj: spatial 8 = j) {
        %1 = tir.load %B[vi + 1, vj] : memref<6x8xf32>
        tir.store %1, %C[vi, vj] : memref<4x8xf32>
      }
    }
  }
}
schedule.sequence @cropped {
  %C = schedule.get_block("C") -> block
  schedule.reverse_compute_inline(%C)
}
