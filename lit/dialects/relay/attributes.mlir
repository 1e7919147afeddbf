// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// Attributes are printed in the order of their definition, and not at all if they are the default.
// CHECK:      relay.nn.conv2d(%x, %w, strides = [2, 2]) : !relay.tensor<[n, 8, 3, 3], f32>
// CHECK-NEXT: relay.reshape(%{{.*}}, newshape = [n * 2, -1]) : !relay.tensor<[n * 2, 36], f32>
// CHECK-NEXT: relay.nn.leaky_relu(%{{.*}}, alpha = -1.0e-05)
// CHECK-NEXT: relay.sum(%{{.*}}, axis = [1], keepdims = true)
// CHECK-NEXT: relay.cast(%{{.*}}, dtype = "uint8") : !relay.tensor<[n * 2, 1], ui8>
relay.func @main(%x: !relay.tensor<[n, 3, 8, 8], f32>, %w: tensor<8x3x3x3xf32>) {
  %0 = relay.nn.conv2d(%x, %w, groups = 1, strides = [2, 2])
  %1 = relay.reshape(%0, newshape = [2 * n, -1])
  %2 = relay.nn.leaky_relu(%1, alpha = -0.00001)
  %3 = relay.sum(%2, keepdims = true, axis = 1)
  %4 = relay.cast(%3, dtype = "uint8")
  relay.return %4
}
