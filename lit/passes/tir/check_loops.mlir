// RUN: tenloom-opt %s -p tir-check-loops | filecheck %s

// CHECK-LABEL: @carried
// CHECK: tir.for i to 7 {
tir.func @carried(%A: memref<8xf32>) {
  tir.for i to 7 parallel {
    %x = tir.load %A[i] : memref<8xf32>
    tir.store %x, %A[i + 1] : memref<8xf32>
  }
}

// CHECK-LABEL: @independent
// CHECK: tir.for i to 4 parallel {
// CHECK: tir.for j to 2 vectorized {
tir.func @independent(%A: memref<8xf32>, %x: f32) {
  tir.for i to 4 parallel {
    tir.for j to 2 vectorized {
      tir.store %x, %A[i * 2 + j] : memref<8xf32>
    }
  }
}
