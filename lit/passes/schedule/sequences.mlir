// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @merge(
// CHECK: tir.for i_m to 10
// CHECK: tir.block "B"(vi: spatial 10 = i_m)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
// CHECK: tir.block "D"(vi: spatial 10 = i_m)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %D[vi]
tir.func @merge(%A: memref<10xf32>, %B: memref<10xf32>, %D: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
  tir.for i to 10 {
    tir.block "D"(vi: spatial 10 = i) {
      %3 = tir.load %A[vi] : memref<10xf32>
      %4 = arith.constant 1.000000e+00 : f32
      %5 = arith.subf %3, %4 : f32
      tir.store %5, %D[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @merge {
  %B = schedule.get_block("B") -> block
  %i_m = schedule.get_loops(%B) -> loop
  %D = schedule.get_block("D") -> block
  %i_m_1 = schedule.get_loops(%D) -> loop
  %i_m_2 = schedule.merge(%i_m, %i_m_1) -> loop
}

// -----

tir.func @refused(%A: memref<10xf32>, %B: memref<10xf32>, %P: memref<12xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
  tir.for i to 12 {
    tir.block "P"(vi: spatial 12 = i) {
      %3 = tir.test(1 <= vi, vi < 11)
      %4 = scf.if %3 -> (f32) {
        %5 = tir.load %A[vi - 1] : memref<10xf32>
        scf.yield %5 : f32
      } else {
        %6 = arith.constant 0.000000e+00 : f32
        scf.yield %6 : f32
      }
      tir.store %4, %P[vi] : memref<12xf32>
    }
  }
}
schedule.sequence @refused {
  %B = schedule.get_block("B") -> block
  %i = schedule.get_loops(%B) -> loop
  %P = schedule.get_block("P") -> block
  %i_1 = schedule.get_loops(%P) -> loop
  // expected-error @below {{their extents are [10] and [12]}}
  schedule.merge(%i, %i_1)
}

// -----

// CHECK-LABEL: tir.func @loop_partition(
// CHECK: tir.for i_0 to 8
// CHECK: tir.block "B"(vi: spatial 10 = i_0)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
// CHECK: tir.for i_1 to 2
// CHECK: tir.block "B_1"(vi: spatial 10 = i_1 + 8)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
tir.func @loop_partition(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @loop_partition {
  %B = schedule.get_block("B") -> block
  %i.0 = schedule.get_loops(%B) -> loop
  %i.0_1, %i.1 = schedule.loop_partition(%i.0, factors = [8, none]) -> loop, loop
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
  // expected-error @below {{each piece would start block 'S' afresh}}
  schedule.loop_partition(%k, [4])
}

// -----

// CHECK-LABEL: tir.func @add_unit_loop(
// CHECK: tir.for i to 10
// CHECK: tir.for u to 1
// CHECK: tir.block "B"(vi: spatial 10 = i)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
tir.func @add_unit_loop(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @add_unit_loop {
  %B = schedule.get_block("B") -> block
  %u = schedule.add_unit_loop(%B) -> loop
}
