// RUN: tenloom-opt %s -p 'convert-layout{weights="nn.conv2d:HWIO"}' | filecheck %s
// RUN: not tenloom-opt %s -p 'convert-layout{weights="nn.conv2d:WIO"}' 2>&1 | filecheck %s --check-prefix=BAD

// BAD: a layout of the weights of nn.conv2d orders OIHW, unlike 'WIO'

// CHECK-LABEL: @image(
// CHECK:         %[[W:.*]] = relay.transpose(%w, axes = [2, 3, 1, 0])
// CHECK-NEXT:    relay.nn.conv2d(%{{.*}}, %[[W]], data_layout = "NHWC", kernel_layout = "HWIO")
relay.func @image(%x: tensor<1x4x6x6xf32>, %w: tensor<5x4x3x2xf32>) {
  %0 = relay.nn.conv2d(%x, %w)
  relay.return %0
}

// Another operator's weights stay.
// CHECK-LABEL: @sound(
// CHECK:         relay.nn.conv1d(%{{.*}}, %w, data_layout = "NWC")
relay.func @sound(%x: tensor<1x4x6xf32>, %w: tensor<5x4x3xf32>) {
  %0 = relay.nn.conv1d(%x, %w)
  relay.return %0
}
