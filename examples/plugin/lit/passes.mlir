// RUN: tenloom-opt %s -p recognise-softsign,count-operators --check-results \
// RUN:   --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @spelled_out
// CHECK-SAME:    operators = 1
// CHECK-NEXT:    %[[RESULT:.*]] = relay.softsign(%x)
// CHECK-NEXT:    relay.return %[[RESULT]]
relay.func @spelled_out(%x: tensor<8xf32>) {
  %one = relay.constant dense<1.0> : tensor<f32>
  %0 = relay.abs(%x)
  %1 = relay.add(%one, %0)
  %2 = relay.divide(%x, %1)
  relay.return %2
}

// -----

// CHECK-LABEL: @another_denominator
// CHECK-SAME:    operators = 3
// CHECK-NOT:     relay.softsign
relay.func @another_denominator(%x: tensor<8xf32>, %y: tensor<8xf32>) {
  %one = relay.constant dense<1.0> : tensor<f32>
  %0 = relay.abs(%y)
  %1 = relay.add(%0, %one)
  %2 = relay.divide(%x, %1)
  relay.return %2
}

// -----

relay.func @integers(%x: tensor<8xi32>) {
  // expected-error @below {{the operand must hold floats}}
  %0 = relay.softsign(%x)
  relay.return %0
}
