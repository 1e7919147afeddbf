// RUN: tenloom-opt %s -p canonicalize-ops | filecheck %s

// CHECK-LABEL: @layer(
// CHECK-NEXT:    %[[P:.*]] = relay.matmul(%x, %w, transpose_b = true)
// CHECK-NEXT:    %[[B:.*]] = relay.reshape(%b, newshape = [2, 1])
// CHECK-NEXT:    %[[S:.*]] = relay.add(%[[P]], %[[B]])
// CHECK-NEXT:    relay.transpose(%[[S]], axes = [1, 0])
relay.func @layer(%x: tensor<2x4xf32>, %w: tensor<3x4xf32>, %b: tensor<2xf32>) {
  %0 = relay.nn.dense(%x, %w)
  %1 = relay.nn.bias_add(%0, %b, axis = 0)
  %2 = relay.layout_transform(%1, src_layout = "NC", dst_layout = "CN")
  relay.return %2
}

// An operand that only lends its type is not read in the output.
// CHECK-LABEL: @like(
// CHECK-NEXT:    %[[C:.*]] = relay.cast(%x, dtype = "int32")
// CHECK-NEXT:    relay.broadcast_to(%[[C]], shape = [n, 4])
relay.func @like(%x: tensor<4xf32>, %model: !relay.tensor<[n, 4], i32>) {
  %0 = relay.cast_like(%x, %model)
  %1 = relay.broadcast_to_like(%0, %model)
  relay.return %1
}

// A size without a name cannot be written down.
// CHECK-LABEL: @unnamed_size(
// CHECK-NEXT:    relay.broadcast_to_like
relay.func @unnamed_size(%x: tensor<4xf32>, %model: tensor<?x4xf32>) {
  %0 = relay.broadcast_to_like(%x, %model)
  relay.return %0
}

// CHECK-LABEL: @parts(
// CHECK-NEXT:    %[[S:.*]] = relay.slice(%x, starts = [2], sizes = [4], axes = [1])
// CHECK-NEXT:    relay.return %[[S]]
relay.func @parts(%x: tensor<2x6xf32>) {
  %0 = relay.split(%x, indices_or_sections = [2], axis = 1)
  %1 = relay.item %0[1]
  relay.return %1
}
