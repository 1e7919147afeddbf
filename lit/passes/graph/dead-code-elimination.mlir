// RUN: tenloom-opt %s -p dead-code-elimination | filecheck %s

// CHECK-LABEL: @chain(
// CHECK-NEXT:    relay.return %x
relay.func @chain(%x: tensor<4xf32>, %c: tensor<i1>) {
  %0 = relay.exp(%x)
  %1 = relay.let "unused" = %0
  %2 = relay.if %c -> tensor<4xf32> {
    %3 = relay.call @only_dead_code_calls(%1) : tensor<4xf32>
    relay.yield %3
  } else {
    relay.yield %1
  }
  relay.return %x
}

// CHECK-NOT: @only_dead_code_calls
relay.func private @only_dead_code_calls(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = relay.call @only_dead_code_calls(%x) : tensor<4xf32>
  relay.return %0
}

// An impure call stays with its operands, although its result is unused.
// CHECK-LABEL: @effects(
// CHECK-NEXT:    %[[E:.*]] = relay.exp(%x)
// CHECK-NEXT:    relay.call impure @report(%[[E]])
// CHECK-NEXT:    relay.return %x
dataflow.func impure @effects(%x: tensor<4xf32>) {
  %0 = relay.exp(%x)
  %1 = relay.call impure @report(%0) : tuple<>
  %2 = relay.log(%x)
  relay.return %x
}

// CHECK-LABEL: private impure @report(
// CHECK-NEXT:    dataflow.call_packed "print"(%x)
dataflow.func private impure @report(%x: tensor<4xf32>) -> tuple<> {
  %0 = dataflow.call_packed "print"(%x) : tuple<>
  relay.return %0
}

// A block loses its unused outputs, and keeps its checks.
// CHECK-LABEL: @blocks(
// CHECK-NEXT:    %[[Y:.*]] = dataflow.block {
// CHECK-NEXT:      %[[L:.*]] = relay.log(%x)
// CHECK-NEXT:      dataflow.output %[[L]]
// CHECK-NEXT:    }
// CHECK-NEXT:    dataflow.block {
// CHECK-NEXT:      dataflow.match_cast %x
// CHECK-NEXT:      dataflow.output
// CHECK-NEXT:    }
// CHECK-NEXT:    relay.return %[[Y]]
dataflow.func @blocks(%x: !relay.tensor<[n], f32>) {
  %0, %1 = dataflow.block {
    %2 = relay.exp(%x)
    %3 = relay.log(%x)
    dataflow.output %2, %3
  }
  %4 = dataflow.block {
    %5 = dataflow.match_cast %x : tensor<4xf32>
    dataflow.output %5
  }
  %6 = dataflow.block {
    %7 = relay.tanh(%0)
    dataflow.output %7
  }
  relay.return %1
}
