// RUN: tenloom-opt %s -p eliminate-common-subexpr | filecheck %s

// CHECK-LABEL: @commutes(
// CHECK-NEXT:    %[[S:.*]] = relay.add(%x, %y)
// CHECK-NEXT:    %[[A:.*]] = relay.subtract(%x, %y)
// CHECK-NEXT:    %[[B:.*]] = relay.subtract(%y, %x)
// CHECK-NEXT:    relay.tuple(%[[S]], %[[S]], %[[A]], %[[B]])
relay.func @commutes(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  %0 = relay.add(%x, %y)
  %1 = relay.add(%y, %x)
  %2 = relay.subtract(%x, %y)
  %3 = relay.subtract(%y, %x)
  %4 = relay.tuple(%0, %1, %2, %3)
  relay.return %4
}

// CHECK-LABEL: @signed_zeros(
// CHECK-NEXT:    %[[P:.*]] = relay.constant dense<0.000000e+00>
// CHECK-NEXT:    %[[N:.*]] = relay.constant dense<-0.000000e+00>
// CHECK-NEXT:    %[[A:.*]] = relay.nn.leaky_relu(%x, alpha = 0.0)
// CHECK-NEXT:    %[[B:.*]] = relay.nn.leaky_relu(%x, alpha = -0.0)
// CHECK-NEXT:    relay.tuple(%[[P]], %[[N]], %[[P]], %[[A]], %[[B]])
relay.func @signed_zeros(%x: tensor<4xf32>) {
  %0 = relay.constant dense<0.0> : tensor<f32>
  %1 = relay.constant dense<-0.0> : tensor<f32>
  %2 = relay.constant dense<0.0> : tensor<f32>
  %3 = relay.nn.leaky_relu(%x, alpha = 0.0)
  %4 = relay.nn.leaky_relu(%x, alpha = -0.0)
  %5 = relay.tuple(%0, %1, %2, %3, %4)
  relay.return %5
}

// A branch sees what ran before it, and nothing sees what ran in a branch.
// CHECK-LABEL: @scopes(
// CHECK-NEXT:    %[[E:.*]] = relay.exp(%x)
// CHECK-NEXT:    relay.if
// CHECK-NEXT:      relay.log(%[[E]])
// CHECK:         } else {
// CHECK-NEXT:      relay.log(%[[E]])
// CHECK:         }
// CHECK-NEXT:    relay.log(%[[E]])
relay.func @scopes(%x: tensor<4xf32>, %c: tensor<i1>) {
  %0 = relay.exp(%x)
  %1 = relay.if %c -> tensor<4xf32> {
    %2 = relay.exp(%x)
    %3 = relay.log(%2)
    relay.yield %3
  } else {
    %4 = relay.log(%0)
    relay.yield %4
  }
  %5 = relay.log(%0)
  %6 = relay.add(%1, %5)
  relay.return %6
}

// Of a dataflow block, only the outputs are seen after it.
// CHECK-LABEL: @blocks(
// CHECK-NEXT:    %[[OUT:.*]] = dataflow.block
// CHECK:         }
// CHECK-NEXT:    %[[E:.*]] = relay.exp(%x)
// CHECK-NEXT:    relay.tuple(%[[OUT]], %[[E]], %[[OUT]])
dataflow.func @blocks(%x: tensor<4xf32>) {
  %0 = dataflow.block {
    %1 = relay.exp(%x)
    %2 = relay.log(%x)
    dataflow.output %2
  }
  %3 = relay.exp(%x)
  %4 = relay.log(%x)
  %5 = relay.tuple(%0, %3, %4)
  relay.return %5
}

// Two allocations of one shape are two buffers, whether they are calls or memrefs.
// CHECK-LABEL: @allocations(
// CHECK-COUNT-2: dataflow.call_packed "allocate"
dataflow.func impure @allocations() {
  %0 = dataflow.call_packed "allocate"() : tensor<4xf32>
  %1 = dataflow.call_packed "allocate"() : tensor<4xf32>
  %2 = relay.tuple(%0, %1)
  relay.return %2
}

// CHECK-LABEL: @buffers(
// CHECK-COUNT-2: memref.alloc
func.func @buffers() -> (memref<4xf32>, memref<4xf32>) {
  %0 = memref.alloc() : memref<4xf32>
  %1 = memref.alloc() : memref<4xf32>
  func.return %0, %1 : memref<4xf32>, memref<4xf32>
}
