// RUN: tenloom-opt %s -p fold-explicit-padding | filecheck %s

// CHECK-LABEL: @convolution(
// CHECK-NEXT:    relay.nn.conv2d(%x, %w, padding = [1, 3, 2, 4], data_layout = "NHWC")
relay.func @convolution(%x: tensor<1x8x8x4xf32>, %w: tensor<4x4x3x3xf32>) {
  %0 = relay.nn.pad(%x, pad_width = [[0, 0], [0, 1], [2, 3], [0, 0]])
  %1 = relay.nn.conv2d(%0, %w, padding = 1, data_layout = "NHWC")
  relay.return %1
}

// CHECK-LABEL: @pools(
// CHECK-NEXT:    relay.nn.avg_pool1d(%x, pool_size = [3], padding = [1, 1], count_include_pad = true)
// CHECK-NEXT:    relay.nn.max_pool1d(%x, pool_size = [3], padding = [1, 0])
relay.func @pools(%x: tensor<1x2x8xf32>) {
  %0 = relay.nn.pad(%x, pad_width = [[0, 0], [0, 0], [1, 1]])
  %1 = relay.nn.avg_pool1d(%0, pool_size = 3)
  %lowest = relay.constant dense<0xFF800000> : tensor<f32>
  %2 = relay.nn.pad(%x, %lowest, pad_width = [[0, 0], [0, 0], [1, 0]])
  %3 = relay.nn.max_pool1d(%2, pool_size = 3)
  %4 = relay.tuple(%1, %3)
  relay.return %4
}

// Zeros can win a maximum, a reflection is no zeros, and channels are not spatial.
// CHECK-LABEL: @left_alone(
// CHECK-COUNT-3: relay.nn.pad
relay.func @left_alone(%x: tensor<1x2x8xf32>, %w: tensor<2x2x3xf32>, %wide: tensor<2x3x3xf32>) {
  %0 = relay.nn.pad(%x, pad_width = [[0, 0], [0, 0], [1, 1]])
  %1 = relay.nn.max_pool1d(%0, pool_size = 3)
  %2 = relay.nn.pad(%x, pad_width = [[0, 0], [0, 0], [1, 1]], pad_mode = "reflect")
  %3 = relay.nn.conv1d(%2, %w)
  %4 = relay.nn.pad(%x, pad_width = [[0, 0], [0, 1], [0, 0]])
  %5 = relay.nn.conv1d(%4, %wide)
  %6 = relay.tuple(%1, %3, %5)
  relay.return %6
}
