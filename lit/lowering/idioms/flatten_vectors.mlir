// RUN: tenloom-opt %s -p flatten-vectors --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @transpose(%v: vector<6xf32>) -> vector<6xf32>
// CHECK-NEXT:    vector.shuffle %v, %v [0, 3, 1, 4, 2, 5]
func.func @transpose(%v: vector<2x3xf32>) -> vector<3x2xf32> {
  %t = vector.transpose %v, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  return %t : vector<3x2xf32>
}

// -----

// Each row is one load, masked only along the axis that may leave the memref.
// CHECK-LABEL: @read
// CHECK:         %[[MASK:.*]] = vector.create_mask
// CHECK:         %[[FIRST:.*]] = vector.maskedload %m[%i, %i], %[[MASK]]
// CHECK:         %[[SECOND:.*]] = vector.maskedload
// CHECK-NEXT:    vector.shuffle %[[FIRST]], %[[SECOND]] [0, 1, 2, 3, 4, 5, 6, 7]
func.func @read(%m: memref<?x?xf32>, %i: index, %pad: f32) -> vector<2x4xf32> {
  %v = vector.transfer_read %m[%i, %i], %pad {in_bounds = [true, false]} : memref<?x?xf32>, vector<2x4xf32>
  return %v : vector<2x4xf32>
}

// -----

// CHECK-LABEL: @unchanged
// CHECK-NEXT:    vector.extract %v[1] : f32 from vector<4xf32>
func.func @unchanged(%v: vector<4xf32>) -> f32 {
  %x = vector.extract %v[1] : f32 from vector<4xf32>
  return %x : f32
}

// -----

func.func @wrong_shape(%v: vector<2x3xf32>) -> vector<2x3xf32> {
  // expected-error @below {{vector.transpose gives a vector of shape [3, 2]}}
  %t = vector.transpose %v, [1, 0] : vector<2x3xf32> to vector<2x3xf32>
  return %t : vector<2x3xf32>
}

// -----

func.func @scalable(%x: f32) {
  // expected-error @below {{cannot compile vector.broadcast on vector<[4]xf32>}}
  %v = vector.broadcast %x : f32 to vector<[4]xf32>
  return
}
