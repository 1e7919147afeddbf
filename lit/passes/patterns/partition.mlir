// RUN: tenloom-opt %s -p 'apply-dpl{mode=partition}' | filecheck %s
// RUN: tenloom-opt %s -p 'apply-dpl{mode=partition}' | tenloom run - -i '[0, -1]' | filecheck %s --check-prefix=RESULT

dpl.pattern @add_relu {
  %sum = dpl.op "add"(...)
  %relu = dpl.op "nn.relu"(%sum)
  dpl.match %relu
}

// Equal groups share a function. A sum that is also used outside its match stays.
// CHECK:      relay.func private @[[FUSED:.*]](%{{.*}}: tensor<2xf32>) -> tensor<2xf32> attributes {Composite = "add_relu"}
// CHECK-NEXT:   relay.constant dense<1.0
// CHECK-NEXT:   relay.add
// CHECK-NEXT:   relay.nn.relu
// CHECK:      relay.func @main
// CHECK-NEXT:   %b = relay.call @[[FUSED]](%x)
// CHECK-NEXT:   %d = relay.call @[[FUSED]](%b)
// CHECK-NEXT:   %shared = relay.add(%d, %d)
// CHECK-NEXT:   %e = relay.nn.relu(%shared)

// RESULT: [16.0, 4.0]
relay.func @main(%x: tensor<2xf32>) {
  %one = relay.constant dense<1.0> : tensor<f32>
  %a = relay.add(%x, %one)
  %b = relay.nn.relu(%a)
  %c = relay.add(%b, %one)
  %d = relay.nn.relu(%c)
  %shared = relay.add(%d, %d)
  %e = relay.nn.relu(%shared)
  %f = relay.multiply(%e, %shared)
  relay.return %f
}
