// RUN: tenloom-opt %s --split-input-file --print-op-generic | tenloom-opt --split-input-file | filecheck %s --check-prefix=SAME
// RUN: tenloom-opt %s --split-input-file -p tir-to-affine --verify-diagnostics | filecheck %s

// SAME:      %[[TILE:.*]] = tir.address [] %A[i, 4] : memref<6x8xf32>
// SAME-NEXT: %[[ROW:.*]] = tir.stride [4] %A[i, 4] : memref<6x8xf32>
// SAME-NEXT: tir.call "negate"(%[[TILE]], %[[ROW]]) -> i32 {

// An address is a memref and an offset. The region leaves nothing behind.
// CHECK-LABEL: func.func @window(
// CHECK:         func.call @window.call0(%A, %{{.*}}, %{{.*}}) : (memref<6x8xf32>, index, i64) -> i32
// CHECK-NOT:     affine.store
// CHECK:       func.func private @window.call0({{.*}}tenloom.c_function = "negate"
tir.func @window(%A: memref<6x8xf32>) {
  tir.for i to 6 {
    %tile = tir.address [] %A[i, 4] : memref<6x8xf32>
    %row = tir.stride [4] %A[i, 4] : memref<6x8xf32>
    %status = tir.call "negate"(%tile, %row) -> i32 {
      tir.for j to 4 {
        %x = tir.load %A[i, j + 4] : memref<6x8xf32>
        tir.store %x, %A[i, j + 4] : memref<6x8xf32>
      }
    }
  }
}

// -----

// SAME: tir.call packed "my.show"(

// CHECK-LABEL: func.func @whole(
// CHECK:         func.call @whole.call0(%A) : (memref<f32>) -> ()
// CHECK:       func.func private @whole.call0({{.*}}tenloom.packed = "my.show"
tir.func @whole(%A: memref<f32>) {
  %all = tir.address [] %A[] : memref<f32>
  tir.call packed "my.show"(%all) {
    %x = tir.load %A[] : memref<f32>
  }
}

// -----

tir.func @part(%A: memref<4xf32>) {
  %rest = tir.address [3] %A[0] : memref<4xf32>
  // expected-error @below {{'my.show' can be given only the whole of a buffer}}
  tir.call packed "my.show"(%rest) {}
}
