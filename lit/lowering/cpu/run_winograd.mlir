// RUN: tenloom run %s -i x=1 -p 'infer-types,use-winograd{target="llvm -mtriple=x86_64-linux-gnu -mcpu=haswell"}' \
// RUN:   | filecheck %s

// Over 32 channels of ones, a corner sees 4 pixels, an edge 6 and the middle 9.
// CHECK: [128.0, 192.0, 192.0, 288.0]
relay.func @main(%x: tensor<f32>) {
  %image = relay.broadcast_to(%x, shape = [1, 30, 30, 32])
  %w = relay.constant dense<1.0> : tensor<32x32x3x3xf32>
  %0 = relay.nn.conv2d(%image, %w, padding = [1, 1], data_layout = "NHWC")
  %1 = relay.slice(%0, starts = [0, 0, 0, 0], sizes = [1, 2, 2, 1])
  %2 = relay.reshape(%1, newshape = [4])
  %3 = relay.round(%2)
  relay.return %3
}
