// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @parallel(
// CHECK: tir.for i to 6 parallel
// CHECK: tir.for k to 8
// CHECK: tir.block "S"(vi: spatial 6 = i, vk: reduce 8 = k) init
// CHECK: tir.store %{{.*}}, %S[vi]
// CHECK: } body
// CHECK: tir.load %S[vi]
// CHECK: tir.load %X[vi, vk]
// CHECK: tir.store %{{.*}}, %S[vi]
tir.func @parallel(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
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
schedule.sequence @parallel {
  %S = schedule.get_block("S") -> block
  %i, %k = schedule.get_loops(%S) -> loop, loop
  schedule.parallel(%i)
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
  // expected-error @below {{it is a reduction axis of block 'S'}}
  schedule.parallel(%k)
}

// -----

// CHECK-LABEL: tir.func @vectorize(
// CHECK: tir.for i to 6
// CHECK: tir.for j to 8 vectorized
// CHECK: tir.block "Y"(vi: spatial 6 = i, vj: spatial 8 = j)
// CHECK: tir.load %X[vi, vj]
// CHECK: tir.store %{{.*}}, %Y[vi, vj]
tir.func @vectorize(%X: memref<6x8xf32>, %Y: memref<6x8xf32>) noalias {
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
schedule.sequence @vectorize {
  %Y = schedule.get_block("Y") -> block
  %i, %j = schedule.get_loops(%Y) -> loop, loop
  schedule.vectorize(%j)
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
  schedule.vectorize(%j)
  // expected-error @below {{loop 'j' already is}}
  schedule.vectorize(%i)
}

// -----

// CHECK-LABEL: tir.func @unroll(
// CHECK: tir.for i to 6
// CHECK: tir.for k to 8 unrolled
// CHECK: tir.block "S"(vi: spatial 6 = i, vk: reduce 8 = k) init
// CHECK: tir.store %{{.*}}, %S[vi]
// CHECK: } body
// CHECK: tir.load %S[vi]
// CHECK: tir.load %X[vi, vk]
// CHECK: tir.store %{{.*}}, %S[vi]
tir.func @unroll(%X: memref<6x8xf32>, %S: memref<6xf32>) noalias {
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
schedule.sequence @unroll {
  %S = schedule.get_block("S") -> block
  %i, %k = schedule.get_loops(%S) -> loop, loop
  schedule.unroll(%k)
}

// -----

// CHECK-LABEL: tir.func @annotate(
// CHECK: tir.for i to 10 attributes {unroll = 2 : i64}
// CHECK: tir.block "B"(vi: spatial 10 = i)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
tir.func @annotate(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @annotate {
  %B = schedule.get_block("B") -> block
  %i = schedule.get_loops(%B) -> loop
  schedule.annotate(%i, "unroll", 2)
  schedule.annotate(%B, "note", [1, attribute 2.500000e+00 : f64])
  schedule.unannotate(%B, "note")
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
  // expected-error @below {{has no annotation 'note'}}
  schedule.unannotate(%B, "note")
}
