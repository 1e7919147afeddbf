// RUN: tenloom-opt %s -p 'combine-parallel-matmuls{min-branches=2}' | filecheck %s

// CHECK-LABEL: @with_biases(
// CHECK-DAG:     %[[W:.*]] = relay.constant dense<{{\[\[}}1, 2, 3], [1, 2, 4]]>
// CHECK-DAG:     %[[B:.*]] = relay.constant dense<[5, 6, 7]>
// CHECK-DAG:     %[[P:.*]] = relay.matmul(%x, %[[W]])
// CHECK:         %[[S:.*]] = relay.add(%[[P]], %[[B]])
// CHECK-NEXT:    %[[L:.*]] = relay.slice(%[[S]], starts = [0], sizes = [2], axes = [-1])
// CHECK-NEXT:    %[[R:.*]] = relay.slice(%[[S]], starts = [2], sizes = [1], axes = [-1])
// CHECK-NEXT:    relay.tuple(%[[L]], %[[R]])
relay.func @with_biases(%x: !relay.tensor<[n, 2], i32>) {
  %u = relay.constant dense<[[1, 2], [1, 2]]> : tensor<2x2xi32>
  %a = relay.constant dense<[5, 6]> : tensor<2xi32>
  %0 = relay.matmul(%x, %u)
  %1 = relay.add(%0, %a)
  %v = relay.constant dense<[[3, 4]]> : tensor<1x2xi32>
  %b = relay.constant dense<7> : tensor<1xi32>
  %2 = relay.nn.dense(%x, %v)
  %3 = relay.add(%b, %2)
  %4 = relay.tuple(%1, %3)
  relay.return %4
}

// Weights that are not constant would have to be joined on every call.
// CHECK-LABEL: @variable_weights(
// CHECK-COUNT-2: relay.matmul
relay.func @variable_weights(%x: tensor<4x2xf32>, %u: tensor<2x2xf32>, %v: tensor<2x2xf32>) {
  %0 = relay.matmul(%x, %u)
  %1 = relay.matmul(%x, %v)
  %2 = relay.tuple(%0, %1)
  relay.return %2
}
