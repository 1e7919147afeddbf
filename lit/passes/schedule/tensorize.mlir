// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @tensorize(
// CHECK: tir.for i to 6
// CHECK: tir.for j_0 to 2
// CHECK: tir.block "Y_o"(vi_o: spatial 6 = i, vj_o: spatial 2 = j_0)
// CHECK: tir.for lane to 4 vectorized
// CHECK: tir.load %X[vi_o, vj_o * 4 + lane]
// CHECK: tir.load %X[vi_o, vj_o * 4 + lane]
// CHECK: tir.store %{{.*}}, %Y[vi_o, vj_o * 4 + lane]
tir.func @tensorize(%X: memref<6x8xf32>, %Y: memref<6x8xf32>) noalias {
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
tir.func private @twice_desc(%x: memref<4xf32>, %y: memref<4xf32>) {
  tir.for i to 4 {
    %0 = tir.load %x[i] : memref<4xf32>
    %1 = arith.constant 2.000000e+00 : f32
    %2 = arith.mulf %0, %1 : f32
    tir.store %2, %y[i] : memref<4xf32>
  }
}
tir.func private @twice_impl(%x: memref<4xf32>, %y: memref<4xf32>) {
  tir.for lane to 4 vectorized {
    %0 = tir.load %x[lane] : memref<4xf32>
    %1 = tir.load %x[lane] : memref<4xf32>
    %2 = arith.addf %0, %1 : f32
    tir.store %2, %y[lane] : memref<4xf32>
  }
}
schedule.sequence @tensorize {
  %Y = schedule.get_block("Y") -> block
  %i, %j = schedule.get_loops(%Y) -> loop, loop
  %j.0, %j.1 = schedule.split(%j, factors = [none, 4]) -> loop, loop
  schedule.tensorize(%j.1, "twice")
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
tir.func private @twice_desc(%x: memref<4xf32>, %y: memref<4xf32>) {
  tir.for i to 4 {
    %0 = tir.load %x[i] : memref<4xf32>
    %1 = arith.constant 2.000000e+00 : f32
    %2 = arith.mulf %0, %1 : f32
    tir.store %2, %y[i] : memref<4xf32>
  }
}
tir.func private @twice_impl(%x: memref<4xf32>, %y: memref<4xf32>) {
  tir.for lane to 4 vectorized {
    %0 = tir.load %x[lane] : memref<4xf32>
    %1 = tir.load %x[lane] : memref<4xf32>
    %2 = arith.addf %0, %1 : f32
    tir.store %2, %y[lane] : memref<4xf32>
  }
}
schedule.sequence @refused {
  %Y = schedule.get_block("Y") -> block
  %i, %j = schedule.get_loops(%Y) -> loop, loop
  %j.0, %j.1 = schedule.split(%j, [none, 2]) -> loop, loop
  // expected-error @below {{has extent 2, not 4}}
  schedule.tensorize(%j.1, "twice")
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
tir.func private @twice_desc(%x: memref<4xf32>, %y: memref<4xf32>) {
  tir.for i to 4 {
    %0 = tir.load %x[i] : memref<4xf32>
    %1 = arith.constant 2.000000e+00 : f32
    %2 = arith.mulf %0, %1 : f32
    tir.store %2, %y[i] : memref<4xf32>
  }
}
tir.func private @twice_impl(%x: memref<4xf32>, %y: memref<4xf32>) {
  tir.for lane to 4 vectorized {
    %0 = tir.load %x[lane] : memref<4xf32>
    %1 = tir.load %x[lane] : memref<4xf32>
    %2 = arith.addf %0, %1 : f32
    tir.store %2, %y[lane] : memref<4xf32>
  }
}
schedule.sequence @refused {
  %B = schedule.get_block("B") -> block
  %i = schedule.get_loops(%B) -> loop
  %i.0, %i.1 = schedule.split(%i, [none, 4]) -> loop, loop
  // expected-error @below {{a tile may be partial}}
  schedule.tensorize(%i.1, "twice")
}
