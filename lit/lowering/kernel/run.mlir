// RUN: tenloom run %s | filecheck %s
// RUN: %if cc %{ tenloom run %s --target c | filecheck %s %}

// The squares of 0 to 10, in vectors of 4, and their sum.
// CHECK: 0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100
// CHECK: 385
tir.func @main(%squares: memref<11xi32>, %total: memref<i32>) noalias {
  tir.for i to 3 parallel {
    tir.for j to 4 vectorized {
      tir.block "squares"(v: spatial 11 = i * 4 + j) where i * 4 + j < 11 {
        %square = tir.value v * v : i32
        tir.store %square, %squares[v] : memref<11xi32>
      }
    }
  }
  tir.for k to 11 vectorized {
    tir.block "total"(v: reduce 11 = k) init {
      %zero = arith.constant 0 : i32
      tir.store %zero, %total[] : memref<i32>
    } body {
      %before = tir.load %total[] : memref<i32>
      %square = tir.load %squares[v] : memref<11xi32>
      %after = arith.addi %before, %square : i32
      tir.store %after, %total[] : memref<i32>
    }
  }
}
