// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// CHECK-LABEL: @broadcasting
// CHECK: relay.add(%x, %y) : !relay.tensor<[n, 3, 4], f32>
// CHECK: relay.less(%x, %y) : !relay.tensor<[n, 3, 4], i1>
relay.func @broadcasting(%x: !relay.tensor<[n, 1, 4], f32>, %y: tensor<3x1xf32>) {
  %sum = relay.add(%x, %y)
  %less = relay.less(%x, %y)
  relay.return %less
}

// An attribute that has its default is not printed.
// CHECK-LABEL: @windows
// CHECK: relay.nn.conv2d(%x, %w, strides = [2, 2], padding = [1], data_layout = "NHWC") : tensor<1x5x5x8xf32>
// CHECK: relay.nn.max_pool2d({{.*}}ceil_mode = true) : tensor<1x3x3x8xf32>
// CHECK: relay.nn.conv2d_transpose({{.*}}) : tensor<1x19x19x3xf32>
relay.func @windows(%x: tensor<1x9x9x3xf32>, %w: tensor<8x3x3x3xf32>) {
  %0 = relay.nn.conv2d(%x, %w, data_layout = "NHWC", strides = [2, 2], padding = 1, groups = 1)
  %1 = relay.nn.max_pool2d(%0, pool_size = 2, strides = 2, layout = "NHWC", ceil_mode = true)
  %2 = relay.nn.conv2d_transpose(%1, %w, strides = 8, data_layout = "NHWC")
  relay.return %2
}

// CHECK-LABEL: @symbolic_attributes
// CHECK: relay.reshape(%x, newshape = [-1, 4]) : !relay.tensor<[n * 2, 4], f32>
// CHECK: relay.strided_slice({{.*}}) : !relay.tensor<[n, 4], f32>
// CHECK: relay.nn.pad({{.*}}) : !relay.tensor<[n * 2, 6], f32>
// CHECK: relay.arange(start = 0, stop = n, dtype = "int64") : !relay.tensor<[n], i64>
relay.func @symbolic_attributes(%x: !relay.tensor<[n, 8], f32>) {
  %0 = relay.reshape(%x, newshape = [-1, 4])
  %1 = relay.strided_slice(%0, begin = [0], end = [n])
  %2 = relay.nn.pad(%1, pad_width = [[0, n], [1, 1]])
  %3 = relay.arange(start = 0, stop = n, dtype = "int64")
  relay.return %3
}

// CHECK-LABEL: @several_results
// CHECK: relay.split({{.*}}) : tuple<tensor<2x1xf32>, tensor<2x5xf32>>
// CHECK: relay.topk(%x, k = 3) : tuple<tensor<2x3xf32>, tensor<2x3xi32>>
relay.func @several_results(%x: tensor<2x6xf32>) {
  %parts = relay.split(%x, indices_or_sections = [1], axis = 1)
  %best = relay.topk(%x, k = 3)
  relay.return %best
}
