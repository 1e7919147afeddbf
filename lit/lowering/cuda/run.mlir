// RUN: tenloom run %s --simulate | filecheck %s

// The simulator stops at a race, so a missing barrier fails even where the numbers are right.
// CHECK-LABEL: reversed
// CHECK-NEXT:  [124, 120, 116, 112, 108, 104, 100, 96]
// CHECK-LABEL: sums
// CHECK-NEXT:  [496, 992]
// CHECK-LABEL: pairs
// CHECK-NEXT:  [48, 52]
tir.func @main(%reversed: memref<8xi32>, %sums: memref<2xi32>, %pairs: memref<2xi32>) noalias {
  %A = tir.alloc : memref<4x8xi32>
  %zero = arith.constant 0 : i32
  tir.for b to 4 blockIdx.x {
    tir.for t to 8 threadIdx.x {
      %number = tir.value b * 8 + t : i32
      tir.store %number, %A[b, t] : memref<4x8xi32>
    }
  }

  // Each row goes through shared memory, a step ahead. Column c sums to 48 + 4c.
  tir.for b to 1 blockIdx.x {
    %total = tir.alloc "local" : memref<8xi32>
    tir.for t to 8 threadIdx.x {
      %start = arith.constant 48 : i32
      tir.store %start, %total[t] : memref<8xi32>
    }
    tir.for k to 4 attributes {double_buffer = 1} {
      %S = tir.alloc "shared" : memref<8xi32>
      tir.for t to 8 threadIdx.x {
        %a = tir.load %A[k, t] : memref<4x8xi32>
        tir.store %a, %S[t] : memref<8xi32>
      }
      tir.for t to 8 threadIdx.x {
        %s = tir.load %S[7 - t] : memref<8xi32>
        %before = tir.load %total[t] : memref<8xi32>
        %after = arith.addi %before, %s : i32
        tir.store %after, %total[t] : memref<8xi32>
      }
    }
    tir.for t to 8 threadIdx.x {
      %all = tir.load %total[t] : memref<8xi32>
      tir.store %all, %reversed[t] : memref<8xi32>
    }
  }

  // The threads of a warp add into one element: 0 + ... + 31, times b + 1.
  tir.for b to 2 blockIdx.x {
    tir.store %zero, %sums[b] : memref<2xi32>
  }
  tir.for b to 2 blockIdx.x {
    tir.for t to 32 threadIdx.x {
      %term = tir.value t * (b + 1) : i32
      %before = tir.load %sums[b] : memref<2xi32>
      %after = arith.addi %before, %term : i32
      tir.store %after, %sums[b] : memref<2xi32>
    }
  }

  // Two virtual threads, each with the total of its own column.
  tir.for b to 1 blockIdx.x {
    tir.for v to 2 vthread.x {
      %own = tir.alloc "local" : memref<i32>
      tir.store %zero, %own[] : memref<i32>
      tir.for k to 4 {
        %a = tir.load %A[k, v] : memref<4x8xi32>
        %before = tir.load %own[] : memref<i32>
        %after = arith.addi %before, %a : i32
        tir.store %after, %own[] : memref<i32>
      }
      %all = tir.load %own[] : memref<i32>
      tir.store %all, %pairs[v] : memref<2xi32>
    }
  }
}
