// RUN: tenloom run %s -p legalize-ops | filecheck %s
// RUN: tenloom run %s -p legalize-ops --simulate | filecheck %s

// The windows of 0..8 sum to 8, 12, 20 and 24. Less 12 and rectified, they are 0, 0, 8 and 12.
// CHECK: float32[1, 4]
// CHECK-NEXT: [0.0, 0.0, 8.0, 12.0]
dataflow.func @main() {
  %numbers = relay.arange(start = 0, stop = 9)
  %image = relay.reshape(%numbers, newshape = [1, 1, 3, 3])
  %filter = relay.ones(shape = [1, 1, 2, 2])
  %sums = relay.nn.conv2d(%image, %filter)
  %twelve = relay.constant dense<12.0> : tensor<f32>
  %less = relay.subtract(%sums, %twelve)
  %rectified = relay.nn.relu(%less)
  %flat = relay.nn.batch_flatten(%rectified)
  relay.return %flat
}
