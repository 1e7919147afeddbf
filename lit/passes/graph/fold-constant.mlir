// RUN: tenloom-opt %s -p fold-constant | filecheck %s

// 2^53 + 1 is no float64.
// CHECK-LABEL: @exact_division(
// CHECK-NEXT:    %[[C:.*]] = relay.constant dense<9007199254740993> : tensor<i64>
// CHECK-NEXT:    relay.return %[[C]]
relay.func @exact_division() {
  %0 = relay.constant dense<9007199254740993> : tensor<i64>
  %1 = relay.constant dense<1> : tensor<i64>
  %2 = relay.divide(%0, %1)
  relay.return %2
}

// CHECK-LABEL: @comparison(
// CHECK-NEXT:    %[[C:.*]] = relay.constant dense<[true, false]> : tensor<2xi1>
// CHECK-NEXT:    relay.return %[[C]]
relay.func @comparison() {
  %0 = relay.constant dense<[1.0, 3.0]> : tensor<2xf32>
  %1 = relay.constant dense<2.0> : tensor<f32>
  %2 = relay.less(%0, %1)
  relay.return %2
}

// CHECK-LABEL: @wraps(
// CHECK-NEXT:    %[[C:.*]] = relay.constant dense<-56> : tensor<i8>
// CHECK-NEXT:    relay.add(%x, %[[C]])
relay.func @wraps(%x: tensor<4xi8>) {
  %0 = relay.constant dense<100> : tensor<i8>
  %1 = relay.add(%0, %0)
  %2 = relay.add(%x, %1)
  relay.return %2
}

// CHECK-LABEL: @several_results(
// CHECK-NEXT:    %[[C:.*]] = relay.constant dense<[3, 4]> : tensor<2xi32>
// CHECK-NEXT:    relay.return %[[C]]
relay.func @several_results() {
  %0 = relay.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %1 = relay.split(%0, indices_or_sections = 2)
  %2 = relay.item %1[1]
  relay.return %2
}

// Neither a large result of a small constant, nor one of symbolic size, nor one that fails.
// CHECK-LABEL: @left_alone(
// CHECK-COUNT-2: relay.broadcast_to
// CHECK:         relay.take
relay.func @left_alone(%x: !relay.tensor<[n], f32>) {
  %0 = relay.constant dense<[1, 7]> : tensor<2xi32>
  %1 = relay.broadcast_to(%0, shape = [1000000, 2])
  %2 = relay.broadcast_to(%0, shape = [n, 2])
  %3 = relay.take(%0, %0)
  %4 = relay.tuple(%1, %2, %3)
  relay.return %4
}

// The branch is taken, and the blocks around it become one.
// CHECK-LABEL: @known_branch(
// CHECK-NEXT:    dataflow.block {
// CHECK-NEXT:      %[[E:.*]] = relay.exp(%x)
// CHECK-NEXT:      %[[T:.*]] = relay.tanh(%[[E]])
// CHECK-NEXT:      dataflow.output %[[T]]
dataflow.func @known_branch(%x: tensor<4xf32>) {
  %c, %e = dataflow.block {
    %0 = relay.constant dense<true> : tensor<i1>
    %1 = relay.logical_not(%0)
    %2 = relay.exp(%x)
    dataflow.output %1, %2
  }
  %y = relay.if %c -> tensor<4xf32> {
    relay.yield %x
  } else {
    %t = dataflow.block {
      %3 = relay.tanh(%e)
      dataflow.output %3
    }
    relay.yield %t
  }
  relay.return %y
}
