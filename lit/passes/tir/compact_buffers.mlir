// RUN: tenloom-opt %s -p tir-compact-buffers | filecheck %s

// CHECK-LABEL: @window
// CHECK: %T = tir.alloc : memref<6xf32>
// CHECK: tir.store %x, %T[j] : memref<6xf32>
// CHECK: tir.load %T[2] : memref<6xf32>
tir.func @window(%B: memref<8xf32>, %x: f32) {
  tir.for i to 8 {
    %T = tir.alloc : memref<34xf32>
    tir.for j to 6 {
      tir.store %x, %T[i * 4 + j] : memref<34xf32>
    }
    %y = tir.load %T[i * 4 + 2] : memref<34xf32>
    tir.store %y, %B[i] : memref<8xf32>
  }
}

// A buffer that outlives the iteration keeps its size.
// CHECK-LABEL: @whole
// CHECK: %T = tir.alloc : memref<8xf32>
tir.func @whole(%x: f32) {
  %T = tir.alloc : memref<8xf32>
  tir.for i to 8 {
    tir.store %x, %T[i] : memref<8xf32>
  }
}
