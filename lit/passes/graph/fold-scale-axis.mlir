// RUN: tenloom-opt %s -p simplify-inference,fold-constant,fold-scale-axis | filecheck %s

// CHECK-LABEL: @batch_norm(
// CHECK-DAG:     %[[W:.*]] = relay.constant dense<{{.*}}2.000000e+00{{.*}}1.500000e+01{{.*}}> : tensor<2x1x1x1xf32>
// CHECK-DAG:     %[[B:.*]] = relay.constant dense<{{.*}}-1.000000e+00{{.*}}-4.000000e+00{{.*}}> : tensor<2x1x1xf32>
// CHECK-DAG:     %[[C:.*]] = relay.nn.conv2d(%x, %[[W]])
// CHECK:         %[[Y:.*]] = relay.add(%[[C]], %[[B]])
// CHECK-NEXT:    relay.return %[[Y]]
relay.func @batch_norm(%x: tensor<1x1x4x4xf32>) {
  %w = relay.constant dense<[[[[1.0]]], [[[3.0]]]]> : tensor<2x1x1x1xf32>
  %gamma = relay.constant dense<[4.0, 10.0]> : tensor<2xf32>
  %ones = relay.constant dense<1.0> : tensor<2xf32>
  %variance = relay.constant dense<4.0> : tensor<2xf32>
  %0 = relay.nn.conv2d(%x, %w)
  %1 = relay.nn.batch_norm(%0, %gamma, %ones, %ones, %variance, epsilon = 0.0)
  %2 = relay.item %1[0]
  relay.return %2
}

// A scale on either side, with a bias in between.
// CHECK-LABEL: @both_sides(
// CHECK-DAG:     %[[W:.*]] = relay.constant dense<{{\[\[}}5.000000e-01, 7.500000e-01]]>
// CHECK-DAG:     %[[B:.*]] = relay.constant dense<2.500000e-01>
// CHECK-DAG:     %[[P:.*]] = relay.nn.dense(%x, %[[W]])
// CHECK:         %[[Y:.*]] = relay.add(%[[P]], %[[B]])
// CHECK-NEXT:    relay.return %[[Y]]
relay.func @both_sides(%x: tensor<3x2xf32>) {
  %w = relay.constant dense<1.0> : tensor<1x2xf32>
  %before = relay.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %bias = relay.constant dense<1.0> : tensor<1xf32>
  %after = relay.constant dense<4.0> : tensor<f32>
  %0 = relay.multiply(%x, %before)
  %1 = relay.nn.dense(%0, %w)
  %2 = relay.add(%1, %bias)
  %3 = relay.divide(%2, %after)
  relay.return %3
}

// Not a scale of the rows, nor an infinite one, nor one of a product that is used unscaled too.
// CHECK-LABEL: @left_alone(
// CHECK-COUNT-3: relay.multiply
relay.func @left_alone(%x: tensor<2x2xf32>) {
  %u = relay.constant dense<1.0> : tensor<2x2xf32>
  %v = relay.constant dense<2.0> : tensor<2x2xf32>
  %w = relay.constant dense<3.0> : tensor<2x2xf32>
  %rows = relay.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %infinity = relay.constant dense<0x7F800000> : tensor<f32>
  %two = relay.constant dense<2.0> : tensor<f32>
  %0 = relay.matmul(%x, %u)
  %1 = relay.multiply(%0, %rows)
  %2 = relay.matmul(%x, %v)
  %3 = relay.multiply(%2, %infinity)
  %4 = relay.matmul(%x, %w)
  %5 = relay.multiply(%4, %two)
  %6 = relay.tuple(%1, %3, %4, %5)
  relay.return %6
}
