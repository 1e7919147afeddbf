// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// CHECK-LABEL: dataflow.func @blocks
// CHECK-NEXT:    %y, %z = dataflow.block {
// CHECK-NEXT:      %sum = relay.add(%x, %x) : tensor<4xf32>
// CHECK-NEXT:      %two = dataflow.call_dps_packed "split"(%sum) : tuple<tensor<2xf32>, tensor<2xf32>>
// CHECK-NEXT:      dataflow.output %sum, %two
// CHECK-NEXT:    }
dataflow.func @blocks(%x: tensor<4xf32>) {
  %y, %z = dataflow.block {
    %sum = relay.add(%x, %x)
    %two = dataflow.call_dps_packed "split"(%sum) : tuple<tensor<2xf32>, tensor<2xf32>>
    dataflow.output %sum, %two
  }
  relay.return %z
}

// CHECK-LABEL: dataflow.func impure @shapes
// CHECK-NEXT:    %u = dataflow.call_packed "unique"(%x) : tensor<?xf32>
// CHECK-NEXT:    %v = dataflow.match_cast %u : !relay.tensor<[m], f32>
// CHECK-NEXT:    dataflow.assert sle, m, n, "it grew"
// CHECK-NEXT:    %s = dataflow.shape [m, n * 2]
// CHECK-NEXT:    %t = dataflow.shape_of %v
// CHECK-NEXT:    %sizes = dataflow.call_packed pure "sizes"(%s, %t) : tensor<2xi64>
// CHECK-NEXT:    %read = dataflow.to_shape %sizes
// CHECK-NEXT:    %f = dataflow.extern "print"
dataflow.func impure @shapes(%x: !relay.tensor<[n], f32>) -> !relay.shape<[?, ?]> {
  %u = dataflow.call_packed "unique"(%x) : tensor<?xf32>
  %v = dataflow.match_cast %u : !relay.tensor<[m], f32>
  dataflow.assert sle, m, n, "it grew"
  %s = dataflow.shape [m, 2 * n]
  %t = dataflow.shape_of %v
  %sizes = dataflow.call_packed pure "sizes"(%s, %t) : tensor<2xi64>
  %read = dataflow.to_shape %sizes
  %f = dataflow.extern "print"
  relay.return %read
}

// CHECK-LABEL: dataflow.func @kernels
// CHECK-NEXT:    dataflow.call_tir @fill() vars [n + 1] : !relay.tensor<[n + 1], f32>
tir.func private @fill(%A: !tir.buffer<[k], f32>, k: index) {}
dataflow.func @kernels(%x: !relay.tensor<[n], f32>) {
  %0 = dataflow.call_tir @fill() vars [n + 1] : !relay.tensor<[n + 1], f32>
  relay.return %0
}
