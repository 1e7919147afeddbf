// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @pad_einsum(
// CHECK: %X_pad = tir.alloc : memref<6x12xf32>
// CHECK: tir.for i to 6
// CHECK: tir.for k to 12
// CHECK: tir.block "X_pad"(vi: spatial 6 = i, vk: spatial 12 = k)
// CHECK: tir.test(vk < 8)
// CHECK: scf.if %{{.*}} -> (f32)
// CHECK: tir.load %X[vi, vk]
// CHECK: tir.store %{{.*}}, %X_pad[vi, vk]
// CHECK: tir.for i to 6
// CHECK: tir.for k to 12
// CHECK: tir.block "S"(vi: spatial 6 = i, vk: reduce 12 = k) init
// CHECK: tir.store %{{.*}}, %S[vi]
// CHECK: } body
// CHECK: tir.load %S[vi]
// CHECK: tir.load %X_pad[vi, vk]
// CHECK: tir.store %{{.*}}, %S[vi]
tir.func @pad_einsum(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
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
schedule.sequence @pad_einsum {
  %S = schedule.get_block("S") -> block
  schedule.pad_einsum(%S, [1, 6])
}

// -----

tir.func @refused(%A: memref<10xf32>, %W: memref<8xf32>) noalias {
  tir.for i to 8 {
    tir.for r to 3 {
      tir.block "W"(vi: spatial 8 = i, vr: reduce 3 = r) init {
        %0 = arith.constant 0.000000e+00 : f32
        tir.store %0, %W[vi] : memref<8xf32>
      } body {
        %1 = tir.load %W[vi] : memref<8xf32>
        %2 = tir.load %A[vi + vr] : memref<10xf32>
        %3 = arith.addf %1, %2 : f32
        tir.store %3, %W[vi] : memref<8xf32>
      }
    }
  }
}
schedule.sequence @refused {
  %W = schedule.get_block("W") -> block
  // expected-error @below {{is not indexed by plain axes}}
  schedule.pad_einsum(%W, [1, 4])
}

// -----

// CHECK-LABEL: tir.func @decompose_padding(
// CHECK: tir.for i to 12
// CHECK: tir.block "P_pad_const"(vi: spatial 12 = i)
// CHECK: tir.store %{{.*}}, %P[vi]
// CHECK: tir.for i to 10
// CHECK: tir.block "P"(vi: spatial 12 = i + 1)
// CHECK: tir.load %A[vi - 1]
// CHECK: tir.store %{{.*}}, %P[vi]
tir.func @decompose_padding(%A: memref<10xf32>, %P: memref<12xf32>) noalias {
  tir.for i to 12 {
    tir.block "P"(vi: spatial 12 = i) {
      %0 = tir.test(1 <= vi, vi < 11)
      %1 = scf.if %0 -> (f32) {
        %2 = tir.load %A[vi - 1] : memref<10xf32>
        scf.yield %2 : f32
      } else {
        %3 = arith.constant 0.000000e+00 : f32
        scf.yield %3 : f32
      }
      tir.store %1, %P[vi] : memref<12xf32>
    }
  }
}
schedule.sequence @decompose_padding {
  %P = schedule.get_block("P") -> block
  %i = schedule.get_loops(%P) -> loop
  %P_pad_const = schedule.decompose_padding(%P, %i) -> block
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
  // expected-error @below {{it must store if_then_else}}
  schedule.decompose_padding(%B, %i)
}
