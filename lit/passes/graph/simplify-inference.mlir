// RUN: tenloom-opt %s -p simplify-inference | filecheck %s

// CHECK-LABEL: @batch_norm(
// CHECK:         %[[ROOT:.*]] = relay.sqrt
// CHECK-NEXT:    %[[SCALE:.*]] = relay.divide(%gamma, %[[ROOT]])
// CHECK-NEXT:    %[[SCALED:.*]] = relay.multiply(%x, %[[SCALE]])
// CHECK-NEXT:    %[[OFFSET:.*]] = relay.multiply(%mean, %[[SCALE]])
// CHECK-NEXT:    %[[SHIFT:.*]] = relay.subtract(%beta, %[[OFFSET]])
// CHECK-NEXT:    %[[Y:.*]] = relay.add(%[[SCALED]], %[[SHIFT]])
// CHECK-NEXT:    relay.tuple(%[[Y]], %mean)
relay.func @batch_norm(%x: tensor<4x2xf32>, %gamma: tensor<2xf32>, %beta: tensor<2xf32>,
                       %mean: tensor<2xf32>, %variance: tensor<2xf32>) {
  %0 = relay.nn.batch_norm(%x, %gamma, %beta, %mean, %variance)
  %1 = relay.item %0[0]
  %2 = relay.item %0[1]
  %3 = relay.tuple(%1, %2)
  relay.return %3
}

// The operator works in float32, which a float16 scale and shift would not.
// CHECK-LABEL: @half(
// CHECK-NEXT:    relay.nn.batch_norm
relay.func @half(%x: tensor<4x2xf16>, %p: tensor<2xf16>) {
  %0 = relay.nn.batch_norm(%x, %p, %p, %p, %p)
  %1 = relay.item %0[0]
  relay.return %1
}
