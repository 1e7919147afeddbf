// RUN: tenloom-opt %s -p simplify-expr | filecheck %s

// CHECK-LABEL: @identities(
// CHECK-NEXT:    relay.return %x
relay.func @identities(%x: tensor<4xf32>) {
  %one = relay.constant dense<1.0> : tensor<f32>
  %zero = relay.constant dense<-0.0> : tensor<4xf32>
  %0 = relay.multiply(%one, %x)
  %1 = relay.add(%0, %zero)
  %2 = relay.negative(%1)
  %3 = relay.negative(%2)
  %4 = relay.cast(%3, dtype = "float64")
  %5 = relay.cast(%4, dtype = "float32")
  relay.return %5
}

// Each of these would change a NaN, an infinity, the sign of a zero, the rounding or the shape.
// CHECK-LABEL: @not_identities(
// CHECK:         relay.multiply(%x, %zero)
// CHECK-NEXT:    relay.subtract(%x, %x)
// CHECK-NEXT:    relay.add(%x, %zero)
// CHECK-NEXT:    relay.divide(%x, %three)
// CHECK-NEXT:    relay.multiply(%x, %ones)
// CHECK-NEXT:    %[[HALF:.*]] = relay.cast(%x, dtype = "float16")
// CHECK-NEXT:    relay.cast(%[[HALF]], dtype = "float32")
relay.func @not_identities(%x: tensor<4xf32>) {
  %zero = relay.constant dense<0.0> : tensor<f32>
  %three = relay.constant dense<3.0> : tensor<f32>
  %ones = relay.constant dense<1.0> : tensor<2x4xf32>
  %0 = relay.multiply(%x, %zero)
  %1 = relay.subtract(%x, %x)
  %2 = relay.add(%x, %zero)
  %3 = relay.divide(%x, %three)
  %4 = relay.multiply(%x, %ones)
  %5 = relay.cast(%x, dtype = "float16")
  %6 = relay.cast(%5, dtype = "float32")
  %7 = relay.tuple(%0, %1, %2, %3, %4, %6)
  relay.return %7
}

// CHECK-LABEL: @integers(
// CHECK-NEXT:    relay.return %y
relay.func @integers(%x: tensor<4xi32>, %y: tensor<4xi32>) {
  %0 = relay.subtract(%x, %x)
  %1 = relay.add(%y, %0)
  relay.return %1
}

// CHECK-LABEL: @merges(
// CHECK-NEXT:    %[[T:.*]] = relay.transpose(%x, axes = [1, 2, 0])
// CHECK-NEXT:    %[[R:.*]] = relay.reshape(%[[T]], newshape = [12, n], allowzero = true)
// CHECK-NEXT:    %[[P:.*]] = relay.matmul(%[[R]], %w, transpose_a = true)
// CHECK-NEXT:    relay.return %[[P]]
relay.func @merges(%x: !relay.tensor<[n, 3, 4], f32>, %w: tensor<12x5xf32>) {
  %0 = relay.transpose(%x, axes = [1, 0, 2])
  %1 = relay.transpose(%0, axes = [0, -1, 1])
  %2 = relay.expand_dims(%1, axis = 0)
  %3 = relay.reshape(%2, newshape = [12, -1])
  %4 = relay.transpose(%3)
  %5 = relay.matmul(%4, %w)
  relay.return %5
}

// Moving axes of size one moves no data.
// CHECK-LABEL: @unit_axes(
// CHECK-NEXT:    relay.reshape(%x, newshape = [2, 8, 1, 1])
relay.func @unit_axes(%x: tensor<2x1x1x8xf32>) {
  %0 = relay.transpose(%x, axes = [0, 3, 1, 2])
  relay.return %0
}

// CHECK-LABEL: @flattened_linear(
// CHECK-NEXT:    %[[P:.*]] = relay.matmul(%x, %w) : !relay.tensor<[n, m, 6], f32>
// CHECK-NEXT:    %[[Y:.*]] = relay.add(%[[P]], %b)
// CHECK-NEXT:    relay.return %[[Y]]
relay.func @flattened_linear(%x: !relay.tensor<[n, m, 4], f32>, %w: tensor<4x6xf32>, %b: tensor<6xf32>) {
  %0 = relay.reshape(%x, newshape = [-1, 4])
  %1 = relay.matmul(%0, %w)
  %2 = relay.add(%1, %b)
  %3 = relay.reshape(%2, newshape = [n, m, 6])
  relay.return %3
}

// CHECK-LABEL: @flattened_batch(
// CHECK-NEXT:    %[[P:.*]] = relay.matmul(%x, %y, transpose_b = true) : tensor<2x3x4x6xf32>
// CHECK-NEXT:    relay.return %[[P]]
relay.func @flattened_batch(%x: tensor<2x3x4x5xf32>, %y: tensor<2x3x6x5xf32>) {
  %0 = relay.reshape(%x, newshape = [6, 4, 5])
  %1 = relay.reshape(%y, newshape = [6, 6, 5])
  %2 = relay.transpose(%1, axes = [0, 2, 1])
  %3 = relay.matmul(%0, %2)
  %4 = relay.reshape(%3, newshape = [2, 3, 4, 6])
  relay.return %4
}

// CHECK-LABEL: @shape_arithmetic(
// CHECK-NEXT:    %[[S:.*]] = dataflow.shape [n * 3, 4, n]
// CHECK-NEXT:    relay.return %[[S]]
dataflow.func @shape_arithmetic(%x: !relay.tensor<[n, 4], f32>) {
  %shape = relay.shape_of(%x, dtype = "int64")
  %first = relay.constant dense<0> : tensor<1xi64>
  %factors = relay.constant dense<[3, 1]> : tensor<2xi64>
  %0 = relay.take(%shape, %first)
  %1 = relay.multiply(%shape, %factors)
  %2 = relay.concatenate(%1, %0)
  %3 = dataflow.to_shape %2
  relay.return %3
}

// The other operand reaches the op through the result of a block.
// CHECK-LABEL: @implicit_broadcast(
// CHECK-NEXT:    %[[E:.*]] = dataflow.block
// CHECK:         relay.subtract(%[[E]], %s)
dataflow.func @implicit_broadcast(%x: tensor<4xf32>, %s: tensor<f32>) {
  %e = dataflow.block {
    %0 = relay.exp(%x)
    dataflow.output %0
  }
  %1 = relay.broadcast_to(%s, shape = [4])
  %2 = relay.subtract(%e, %1)
  relay.return %2
}

// An operand that only lends its type is dropped, and then nothing is left to do.
// CHECK-LABEL: @like_itself
// CHECK-NEXT:    relay.return %x
relay.func @like_itself(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) {
  %0 = relay.cast_like(%x, %y)
  %1 = relay.reshape_like(%0, %y)
  %2 = relay.broadcast_to_like(%1, %y)
  relay.return %2
}
