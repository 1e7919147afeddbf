// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @storage_align(
// CHECK{LITERAL}: %Y = tir.alloc {storage_align = [[0 : i64, 16 : i64, 1 : i64]]} : memref<6x8xf32>
// CHECK: tir.for i to 6
// CHECK: tir.for j to 8
// CHECK: tir.block "Y"(vi: spatial 6 = i, vj: spatial 8 = j)
// CHECK: tir.load %X[vi, vj]
// CHECK: tir.store %{{.*}}, %Y[vi, vj]
// CHECK: tir.for i to 6
// CHECK: tir.for j to 8
// CHECK: tir.block "Z"(vi: spatial 6 = i, vj: spatial 8 = j)
// CHECK: tir.load %Y[vi, vj]
// CHECK: tir.store %{{.*}}, %Z[vi, vj]
tir.func @storage_align(%X: memref<6x8xf32>, %Z: memref<6x8xf32>) noalias {
  %Y = tir.alloc : memref<6x8xf32>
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
  tir.for i to 6 {
    tir.for j to 8 {
      tir.block "Z"(vi: spatial 6 = i, vj: spatial 8 = j) {
        %3 = tir.load %Y[vi, vj] : memref<6x8xf32>
        %4 = arith.constant 1.000000e+00 : f32
        %5 = arith.addf %3, %4 : f32
        tir.store %5, %Z[vi, vj] : memref<6x8xf32>
      }
    }
  }
}
schedule.sequence @storage_align {
  %Y = schedule.get_block("Y") -> block
  schedule.storage_align(%Y, 0, axis = 0, factor = 16, offset = 1)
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
  // expected-error @below {{the caller sees buffer 'Y'}}
  schedule.storage_align(%Y, 0, 0, 16, 1)
}

// -----

// CHECK-LABEL: tir.func @set_scope(
// CHECK: %B = tir.alloc "local" : memref<10xf32>
// CHECK: tir.for i to 10
// CHECK: tir.block "B"(vi: spatial 10 = i)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
// CHECK: tir.for i to 10
// CHECK: tir.block "C"(vi: spatial 10 = i)
// CHECK: tir.load %B[vi]
// CHECK: tir.store %{{.*}}, %C[vi]
tir.func @set_scope(%A: memref<10xf32>, %C: memref<10xf32>) noalias {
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
schedule.sequence @set_scope {
  %B = schedule.get_block("B") -> block
  schedule.set_scope(%B, 0, "local")
}
