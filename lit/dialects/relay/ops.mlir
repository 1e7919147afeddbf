// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// A result type that is left out is inferred.
// CHECK-LABEL: relay.func @operators(%x: !relay.tensor<[n, 4], f32>, %b: tensor<4xf32>)
// CHECK-NEXT:    %[[SUM:.*]] = relay.add(%x, %b) : !relay.tensor<[n, 4], f32>
// CHECK-NEXT:    %[[TWO:.*]] = relay.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT:    %[[RESULT:.*]] = relay.multiply(%[[SUM]], %[[TWO]]) : !relay.tensor<[n, 4], f32>
// CHECK-NEXT:    relay.return %[[RESULT]]
relay.func @operators(%x: !relay.tensor<[n, 4], f32>, %b: tensor<4xf32>) {
  %0 = relay.add(%x, %b)
  %1 = relay.constant dense<2.0> : tensor<f32>
  %2 = relay.multiply(%0, %1) : !relay.tensor<[n, 4], f32>
  relay.return %2
}

// CHECK-LABEL: relay.func private @types
// CHECK-SAME:    %a, %b: tensor<?x2xui8>, %c: !relay.tensor<*, ?>, %d: !relay.tensor<[?, n * 2], i1>
// CHECK-SAME:    %input as "input:0": !relay.shape<[n, 3]>) attributes {Primitive = true}
relay.func private @types(%a, %b: tensor<?x2xui8>, %c: !relay.tensor<*, ?>,
    %d: !relay.tensor<[?, 2 * n], i1>, %e as "input:0": !relay.shape<[n, 3]>)
    attributes {Primitive = true} {
  relay.return %a
}

// CHECK-LABEL: relay.func @language
// CHECK-NEXT:    %pair = relay.tuple(%c, %x)
// CHECK-NEXT:    %second = relay.item %pair[1]
// CHECK-NEXT:    %v = relay.let "v" : tensor<4xf32> = %second
// CHECK-NEXT:    %[[RESULT:.*]] = relay.if %c -> tensor<4xf32> {
// CHECK-NEXT:      %[[CALL:.*]] = relay.call @language(%c, %v) : tensor<4xf32>
// CHECK-NEXT:      relay.yield %[[CALL]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      relay.yield %x
// CHECK-NEXT:    }
relay.func @language(%c: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %pair = relay.tuple(%c, %x)
  %second = relay.item %pair[1]
  %v = relay.let "v" : tensor<4xf32> = %second
  %0 = relay.if %c -> tensor<4xf32> {
    %1 = relay.call @language(%c, %v) : tensor<4xf32>
    relay.yield %1
  } else {
    relay.yield %x
  }
  relay.return %0
}

// CHECK-LABEL: relay.func @closures
// CHECK-NEXT:    %f = relay.fn %self(%y: tensor<f32>) -> tensor<f32> {
// CHECK-NEXT:      %{{.*}} = relay.apply %self(%x) : tensor<f32>
// CHECK:         %g = relay.global @closures
// CHECK-NEXT:    relay.apply %f(%x)
relay.func @closures(%x: tensor<f32>) {
  %f = relay.fn %self(%y: tensor<f32>) -> tensor<f32> {
    %0 = relay.apply %self(%x) : tensor<f32>
    relay.return %0
  }
  %g = relay.global @closures
  %1 = relay.apply %f(%x)
  relay.return %1
}
