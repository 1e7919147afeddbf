// RUN: tenloom-opt %s -p relay-to-dataflow,relay-to-dataflow --split-input-file --verify-diagnostics | filecheck %s

// Each run of pure ops becomes a block, in which only what is used later is an output.
// CHECK:      dataflow.func @main
// CHECK-NEXT:   %[[OUT:.*]] = dataflow.block {
// CHECK-NEXT:     %[[LOG:.*]] = relay.log(%x)
// CHECK-NEXT:     %[[SUM:.*]] = relay.add(%[[LOG]], %[[LOG]])
// CHECK-NEXT:     dataflow.output %[[SUM]]
// CHECK-NEXT:   }
// CHECK-NEXT:   relay.if %c -> tensor<4xf32> {
// CHECK-NEXT:     dataflow.block {
// CHECK-NEXT:       %[[TWO:.*]] = relay.constant
// CHECK-NEXT:       relay.multiply(%[[OUT]], %[[TWO]])
// CHECK-NOT:  @untyped
relay.func @main(%x: tensor<4xf32>, %c: tensor<i1>) {
  %two = relay.constant dense<2.0> : tensor<f32>
  %0 = relay.log(%x)
  %1 = relay.let "v" = %0
  %2 = relay.add(%1, %1)
  %3 = relay.if %c {
    %4 = relay.multiply(%2, %two)
    relay.yield %4
  } else {
    relay.yield %x
  }
  relay.return %3
}
relay.func @untyped(%x) {
  relay.return %x
}

// -----

// What a shape rule could not prove is asserted once, ahead of the work.
// CHECK:      dataflow.func @sizes
// CHECK-NEXT:   dataflow.assert eq, {{n, m|m, n}}, "cannot apply add: the shapes do not broadcast"
// CHECK-NOT:    dataflow.assert
relay.func @sizes(%x: !relay.tensor<[n], f32>, %y: !relay.tensor<[m], f32>) {
  %0 = relay.log(%x)
  %1 = relay.add(%0, %y)
  %2 = relay.add(%1, %y)
  relay.return %2
}

// -----

// expected-error @below {{cannot compile @main: the type of its parameter %x is ?}}
relay.func @main(%x) {
  relay.return %x
}
