// RUN: tenloom-opt %s --split-input-file -p fuse-ops | filecheck %s
// RUN: tenloom-opt %s --split-input-file -p 'fuse-ops{max-ops=2}' | filecheck %s --check-prefix=CAPPED

// A diamond joins its anchor, since the last add post-dominates the convolution.
// CHECK-LABEL: private @fused_conv2d_sigmoid_relu_add(
// CHECK-SAME:  attributes {primitive}
// CHECK-LABEL: @diamond(
// CHECK-NEXT:    %[[Y:.*]] = relay.call @fused_conv2d_sigmoid_relu_add(%x, %w)
// CHECK-NEXT:    relay.return %[[Y]]
// CAPPED-LABEL: @diamond(
// CAPPED-NEXT:   relay.nn.conv2d
relay.func @diamond(%x: tensor<1x4x8x8xf32>, %w: tensor<4x4x1x1xf32>) {
  %0 = relay.nn.conv2d(%x, %w)
  %1 = relay.sigmoid(%0)
  %2 = relay.nn.relu(%0)
  %3 = relay.add(%1, %2)
  relay.return %3
}

// -----

// A value that is also used outside ends the group.
// CHECK-LABEL: @escapes(
// CHECK-NEXT:    %[[P:.*]] = relay.matmul(%x, %x)
// CHECK-NEXT:    %[[E:.*]] = relay.call @fused_exp_tanh(%[[P]])
// CHECK-NEXT:    relay.tuple(%[[P]], %[[E]])
relay.func @escapes(%x: tensor<4x4xf32>) {
  %0 = relay.matmul(%x, %x)
  %1 = relay.exp(%0)
  %2 = relay.tanh(%1)
  %3 = relay.tuple(%0, %2)
  relay.return %3
}

// -----

// A group has one anchor. The relu is an epilogue, and is not computed for each use in a product.
// Equal groups share a function.
// CHECK-LABEL: @two_anchors(
// CHECK-NEXT:    %[[A:.*]] = relay.call @fused_matmul_relu(%x, %w)
// CHECK-NEXT:    %[[B:.*]] = relay.call @fused_matmul_relu(%[[A]], %w)
// CHECK-NEXT:    relay.return %[[B]]
relay.func @two_anchors(%x: tensor<4x4xf32>, %w: tensor<4x4xf32>) {
  %0 = relay.matmul(%x, %w)
  %1 = relay.nn.relu(%0)
  %2 = relay.matmul(%1, %w)
  %3 = relay.nn.relu(%2)
  relay.return %3
}

// -----

// A contraction takes in a transpose of its operand, but no arithmetic. Views stay at the edges.
// CHECK-LABEL: @producers(
// CHECK-NEXT:    %[[E:.*]] = relay.exp(%x)
// CHECK-NEXT:    %[[V:.*]] = relay.reshape(%y
// CHECK-NEXT:    %[[P:.*]] = relay.call @fused_matmul(%[[V]], %[[E]])
// CHECK-NEXT:    relay.reshape(%[[P]]
relay.func @producers(%x: tensor<4x4xf32>, %y: tensor<16xf32>) {
  %0 = relay.exp(%x)
  %1 = relay.reshape(%y, newshape = [4, 4])
  %2 = relay.transpose(%1)
  %3 = relay.matmul(%0, %2)
  %4 = relay.reshape(%3, newshape = [16])
  relay.return %4
}

// -----

// A reduction takes producers and an epilogue, and constants of one element move in.
// CHECK-LABEL: private @fused_sum_add_sqrt(
// CHECK-NEXT:    relay.constant dense<1.000000e+00>
// CHECK-LABEL: @norm(
// CHECK-NEXT:    relay.call @fused_sum_add_sqrt(%x)
relay.func @norm(%x: tensor<4x8xf32>) {
  %one = relay.constant dense<1.0> : tensor<f32>
  %0 = relay.multiply(%x, %x)
  %1 = relay.sum(%0, axis = [1])
  %2 = relay.add(%1, %one)
  %3 = relay.sqrt(%2)
  relay.return %3
}

// -----

// Nothing is computed twice: neither what is read at two indices, nor what is broadcast.
// CHECK-LABEL: @no_recomputation(
// CHECK-NEXT:    %[[E:.*]] = relay.exp(%x)
// CHECK-NEXT:    %[[L:.*]] = relay.log(%row)
// CHECK-NEXT:    relay.call @fused_transpose_add_add(%[[E]], %[[L]])
relay.func @no_recomputation(%x: tensor<4x4xf32>, %row: tensor<4xf32>) {
  %0 = relay.exp(%x)
  %1 = relay.transpose(%0)
  %2 = relay.add(%0, %1)
  %3 = relay.log(%row)
  %4 = relay.add(%2, %3)
  relay.return %4
}

// -----

// A size that no operand has as a dimension is passed as a shape.
// CHECK-LABEL: private @fused_exp_tanh(%p0: !relay.tensor<[n * 2], f32>, %p1: !relay.shape<[n]>)
// CHECK-LABEL: @sizes(
// CHECK:         %[[N:.*]] = dataflow.shape [n]
// CHECK-NEXT:    relay.call @fused_exp_tanh(%{{.*}}, %[[N]])
dataflow.func @sizes(%x: !relay.tensor<[n, 2], f32>) {
  %y = dataflow.block {
    %0 = relay.reshape(%x, newshape = [-1])
    %1 = relay.exp(%0)
    %2 = relay.tanh(%1)
    dataflow.output %2
  }
  relay.return %y
}

// -----

// No op moves past an effect, or into a branch.
// CHECK-LABEL: @barriers(
// CHECK-NOT:     relay.call
dataflow.func impure @barriers(%x: tensor<4xf32>, %c: tensor<i1>) {
  %0 = relay.exp(%x)
  %1 = dataflow.call_packed "log"(%x) : tuple<>
  %2 = relay.tanh(%0)
  %3 = relay.if %c -> tensor<4xf32> {
    %4 = relay.negative(%2)
    relay.yield %4
  } else {
    relay.yield %x
  }
  relay.return %3
}
