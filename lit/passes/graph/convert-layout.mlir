// RUN: tenloom-opt %s -p convert-layout,simplify-expr,eliminate-common-subexpr | filecheck %s

// One transpose at the input, and none inside.
// CHECK-LABEL: @residual(
// CHECK-NEXT:    %[[X:.*]] = relay.transpose(%x, axes = [0, 2, 3, 1])
// CHECK-NEXT:    %[[C:.*]] = relay.nn.conv2d(%[[X]], %w, padding = [1], data_layout = "NHWC")
// CHECK-NEXT:    %[[B:.*]] = relay.reshape(%b, newshape = [1, 1, 1, 4])
// CHECK-NEXT:    %[[S:.*]] = relay.add(%[[C]], %[[B]])
// CHECK-NEXT:    %[[R:.*]] = relay.add(%[[S]], %[[X]])
// CHECK-NEXT:    %[[P:.*]] = relay.nn.max_pool2d(%[[R]], pool_size = [3], padding = [1], layout = "NHWC")
// CHECK-NEXT:    %[[J:.*]] = relay.concatenate(%[[R]], %[[P]], axis = 3)
// CHECK-NEXT:    %[[M:.*]] = relay.mean(%[[J]], axis = [1, 2]) : !relay.tensor<[n, 8], f32>
// CHECK-NEXT:    relay.return %[[M]]
relay.func @residual(%x: !relay.tensor<[n, 4, 6, 6], f32>, %w: tensor<4x4x3x3xf32>, %b: tensor<4x1x1xf32>) {
  %0 = relay.nn.conv2d(%x, %w, padding = 1)
  %1 = relay.add(%0, %b)
  %2 = relay.add(%1, %x)
  %3 = relay.nn.max_pool2d(%2, pool_size = 3, padding = 1)
  %4 = relay.concatenate(%2, %3, axis = 1)
  %5 = relay.mean(%4, axis = [2, 3])
  relay.return %5
}

// CHECK-LABEL: @axes(
// CHECK:         relay.nn.pad(%{{.*}}, pad_width = {{\[\[}}0, 0], [1, 2], [0, 0]]
// CHECK-NEXT:    relay.slice(%{{.*}}, axes = [2])
// CHECK-NEXT:    %[[S:.*]] = relay.nn.softmax(%{{.*}}, axis = 2)
// CHECK-NEXT:    %[[Y:.*]] = relay.transpose(%[[S]], axes = [0, 2, 1])
// CHECK-NEXT:    relay.return %[[Y]]
relay.func @axes(%x: tensor<2x4x6xf32>, %w: tensor<4x4x1xf32>) {
  %0 = relay.nn.conv1d(%x, %w)
  %1 = relay.nn.pad(%0, pad_width = [[0, 0], [0, 0], [1, 2]])
  %2 = relay.slice(%1, starts = [1], sizes = [2], axes = [1])
  %3 = relay.nn.softmax(%2, axis = 1)
  relay.return %3
}

// CHECK-LABEL: @channel_shuffle(
// CHECK:         relay.reshape(%{{.*}}, newshape = [1, 5, 5, 2, 3])
// CHECK-NEXT:    relay.transpose(%{{.*}}, axes = [0, 1, 2, 4, 3])
// CHECK-NEXT:    %[[S:.*]] = relay.reshape(%{{.*}}, newshape = [1, 5, 5, 6])
// CHECK-NEXT:    relay.nn.conv2d(%[[S]]
relay.func @channel_shuffle(%x: tensor<1x6x5x5xf32>, %w: tensor<6x3x1x1xf32>) {
  %0 = relay.nn.conv2d(%x, %w, groups = 2)
  %1 = relay.reshape(%0, newshape = [1, 2, 3, 5, 5])
  %2 = relay.transpose(%1, axes = [0, 2, 1, 3, 4])
  %3 = relay.reshape(%2, newshape = [1, 6, 5, 5])
  %4 = relay.nn.conv2d(%3, %w, groups = 2)
  relay.return %4
}

// CHECK-LABEL: @selections(
// CHECK:         %[[T:.*]] = relay.take(%{{.*}}, %rows, axis = 1)
// CHECK-NEXT:    %[[Y:.*]] = relay.transpose(%[[T]], axes = [0, 2, 1])
// CHECK-NEXT:    relay.take(%[[Y]], %table, axis = 2)
relay.func @selections(
  %x: tensor<2x4x6xf32>, %w: tensor<4x4x1xf32>, %rows: tensor<9xi64>, %table: tensor<2x2xi64>
) {
  %0 = relay.nn.conv1d(%x, %w)
  %1 = relay.take(%0, %rows, axis = 2)
  %2 = relay.take(%1, %table, axis = 2)
  relay.return %2
}

// CHECK-LABEL: @already_last(
// CHECK-NOT:     relay.transpose
relay.func @already_last(%x: tensor<1x6x6x4xf32>, %w: tensor<3x3x4x4xf32>) {
  %0 = relay.nn.conv2d(%x, %w, data_layout = "NHWC", kernel_layout = "HWIO")
  %1 = relay.nn.relu(%0)
  relay.return %1
}
