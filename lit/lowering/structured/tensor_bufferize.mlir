// RUN: tenloom-opt %s -p tensor-bufferize --split-input-file --verify-diagnostics | filecheck %s

// An argument is copied before it is changed. The copy is then changed in place, and returned.
// CHECK-LABEL: @twice(%x: memref<2xf32>
// CHECK-NEXT:    %[[T:.*]] = memref.alloc()
// CHECK-NEXT:    memref.copy %x, %[[T]]
// CHECK-NEXT:    memref.store %v, %[[T]][%i]
// CHECK-NEXT:    memref.store %v, %[[T]][%j]
// CHECK-NEXT:    return %[[T]]
func.func @twice(%x: tensor<2xf32>, %v: f32, %i: index, %j: index) -> tensor<2xf32> {
  %a = tensor.insert %v into %x[%i] : tensor<2xf32>
  %b = tensor.insert %v into %a[%j] : tensor<2xf32>
  return %b : tensor<2xf32>
}

// -----

// A value that is read later is not overwritten, and each buffer is freed after its last use.
// CHECK-LABEL: @still_needed
// CHECK-NEXT:    %[[OLD:.*]] = memref.alloc()
// CHECK-NEXT:    linalg.fill ins(%v : f32) outs(%[[OLD]] : memref<2xf32>)
// CHECK-NEXT:    %[[NEW:.*]] = memref.alloc()
// CHECK-NEXT:    memref.copy %[[OLD]], %[[NEW]]
// CHECK-NEXT:    memref.store %w, %[[NEW]][%i]
// CHECK-NEXT:    memref.load %[[OLD]][%i]
// CHECK-NEXT:    memref.dealloc %[[OLD]]
func.func @still_needed(%v: f32, %w: f32, %i: index) -> (tensor<2xf32>, f32) {
  %empty = tensor.empty() : tensor<2xf32>
  %old = linalg.fill ins(%v : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %new = tensor.insert %w into %old[%i] : tensor<2xf32>
  %x = tensor.extract %old[%i] : tensor<2xf32>
  return %new, %x : tensor<2xf32>, f32
}

// -----

// CHECK-LABEL: @unchanged
// CHECK-NEXT:    memref.store %v, %m[]
// CHECK-NEXT:    return
func.func @unchanged(%m: memref<f32>, %v: f32) {
  memref.store %v, %m[] : memref<f32>
  return
}

// -----

func.func @branching(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{cannot compile tensors among branches}}
  cf.br ^end(%x : tensor<2xf32>)
^end(%y: tensor<2xf32>):
  return %y : tensor<2xf32>
}
