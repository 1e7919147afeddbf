// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @compute_at(
// CHECK: tir.for i to 6
// CHECK: %Y = tir.alloc : memref<6x8xf32>
// CHECK: tir.for j to 8
// CHECK: tir.block "Y"(vi: spatial 6 = i, vj: spatial 8 = j)
// CHECK: tir.load %X[vi, vj]
// CHECK: tir.store %{{.*}}, %Y[vi, vj]
// CHECK: tir.for j to 8
// CHECK: tir.block "Z"(vi: spatial 6 = i, vj: spatial 8 = j)
// CHECK: tir.load %Y[vi, vj]
// CHECK: tir.store %{{.*}}, %Z[vi, vj]
tir.func @compute_at(%X: memref<6x8xf32>, %Z: memref<6x8xf32>) noalias {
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
schedule.sequence @compute_at {
  %Z = schedule.get_block("Z") -> block
  %i, %j = schedule.get_loops(%Z) -> loop, loop
  %Y = schedule.get_block("Y") -> block
  schedule.compute_at(%Y, %i)
}

// -----

tir.func @refused(%X: memref<6x8xf32>, %Y: memref<6x8xf32>, %Z: memref<6x8xf32>) noalias {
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
schedule.sequence @refused {
  %Z = schedule.get_block("Z") -> block
  %i, %j = schedule.get_loops(%Z) -> loop, loop
  %Y = schedule.get_block("Y") -> block
  // expected-error @below {{the caller sees buffer 'Y'}}
  schedule.compute_at(%Y, %i)
}

// -----

// CHECK-LABEL: tir.func @reverse_compute_at(
// CHECK: tir.for i_0 to 2
// CHECK: %B = tir.alloc : memref<10xf32>
// CHECK: tir.for i_1 to 5
// CHECK: tir.block "B"(vi: spatial 10 = i_0 * 5 + i_1)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
// CHECK: tir.for i to 5
// CHECK: tir.block "C"(vi: spatial 10 = i_0 * 5 + i)
// CHECK: tir.load %B[vi]
// CHECK: tir.store %{{.*}}, %C[vi]
tir.func @reverse_compute_at(%A: memref<10xf32>, %C: memref<10xf32>) noalias {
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
schedule.sequence @reverse_compute_at {
  %B = schedule.get_block("B") -> block
  %i = schedule.get_loops(%B) -> loop
  %i.0, %i.1 = schedule.split(%i, factors = [2, 5]) -> loop, loop
  %C = schedule.get_block("C") -> block
  schedule.reverse_compute_at(%C, %i.0)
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
  %C = schedule.get_block("C") -> block
  %i = schedule.get_loops(%C) -> loop
  %B = schedule.get_block("B") -> block
  // expected-error @below {{does not come after the loop}}
  schedule.reverse_compute_at(%B, %i)
}

// -----

// A block of tiles is computed for the tiles that an iteration reads.
// CHECK-LABEL: tir.func @tiles(
// CHECK: tir.for [[I:.*]] to 6
// CHECK-NEXT: %B = tir.alloc
// CHECK-NEXT: tir.block "B_o"(vi_o: spatial 3 = [[I]] floordiv 2)
tir.func @tiles(%A: memref<6x8xf32>, %C: memref<6x8xf32>) noalias {
  %B = tir.alloc : memref<6x8xf32>
  tir.for i to 6 {
    tir.for j to 8 {
      tir.block "B"(vi: spatial 6 = i, vj: spatial 8 = j) {
        %0 = tir.load %A[vi, vj] : memref<6x8xf32>
        tir.store %0, %B[vi, vj] : memref<6x8xf32>
      }
    }
  }
  tir.for i to 6 {
    tir.for j to 8 {
      tir.block "C"(vi: spatial 6 = i, vj: spatial 8 = j) {
        %1 = tir.load %B[vi, vj] : memref<6x8xf32>
        tir.store %1, %C[vi, vj] : memref<6x8xf32>
      }
    }
  }
}
schedule.sequence @tiles {
  %B = schedule.get_block("B") -> block
  %i, %j = schedule.get_loops(%B) -> loop, loop
  %i.0, %i.1 = schedule.split(%i, factors = [none, 2]) -> loop, loop
  %B_o = schedule.blockize(%i.1) -> block
  %C = schedule.get_block("C") -> block
  %row, %column = schedule.get_loops(%C) -> loop, loop
  schedule.compute_at(%B_o, %row, index = 0)
}
