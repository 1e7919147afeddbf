// RUN: tenloom-opt %s -p canonicalize --split-input-file --check-results | filecheck %s

// CHECK-LABEL: @constants
// CHECK-NEXT:    %[[SUM:.*]] = relay.constant dense<[4, 6]> : tensor<2xi32>
// CHECK-NEXT:    relay.multiply(%x, %[[SUM]])
relay.func @constants(%x: tensor<2xi32>) {
  %a = relay.constant dense<[1, 2]> : tensor<2xi32>
  %b = relay.constant dense<[3, 4]> : tensor<2xi32>
  %sum = relay.add(%a, %b)
  %y = relay.multiply(%x, %sum)
  relay.return %y
}

// CHECK-LABEL: @identities
// CHECK-NEXT:    %[[Y:.*]] = relay.nn.relu(%x)
// CHECK-NEXT:    relay.return %[[Y]]
relay.func @identities(%x: tensor<2x3xf32>) {
  %one = relay.constant dense<1.0> : tensor<f32>
  %0 = relay.multiply(%one, %x)
  %1 = relay.negative(%0)
  %2 = relay.negative(%1)
  %3 = relay.cast(%2, dtype = "float64")
  %4 = relay.cast(%3, dtype = "float32")
  %5 = relay.transpose(%4)
  %6 = relay.transpose(%5)
  %pair = relay.tuple(%one, %6)
  %7 = relay.item %pair[1]
  %8 = relay.nn.relu(%7)
  %9 = relay.nn.relu(%8)
  relay.return %9
}

// CHECK-LABEL: @merges
// CHECK-NEXT:    %[[T:.*]] = relay.transpose(%x, axes = [2, 0, 1])
// CHECK-NEXT:    %[[Y:.*]] = relay.reshape(%[[T]], newshape = [1, 4, 6])
// CHECK-NEXT:    relay.return %[[Y]]
relay.func @merges(%x: tensor<2x3x4xf32>) {
  %0 = relay.transpose(%x, axes = [1, 0, 2])
  %1 = relay.transpose(%0)
  %2 = relay.nn.batch_flatten(%1)
  %3 = relay.expand_dims(%2, axis = 0)
  relay.return %3
}

// Adding 0.0 changes -0.0, a one that broadcasts changes the shape, and float16 rounds.
// CHECK-LABEL: @unchanged
// CHECK:         relay.add
// CHECK-NEXT:    relay.multiply
// CHECK-NEXT:    relay.cast
// CHECK-NEXT:    relay.cast
relay.func @unchanged(%x: tensor<3xf32>) {
  %zero = relay.constant dense<0.0> : tensor<f32>
  %ones = relay.constant dense<1.0> : tensor<2x3xf32>
  %0 = relay.add(%x, %zero)
  %1 = relay.multiply(%0, %ones)
  %2 = relay.cast(%1, dtype = "float16")
  %3 = relay.cast(%2, dtype = "float32")
  relay.return %3
}
