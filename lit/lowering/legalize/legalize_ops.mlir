// RUN: tenloom-opt %s -p legalize-ops --split-input-file --verify-diagnostics | filecheck %s

// A kernel is the operator's plain definition, named after it.
// CHECK-LABEL: tir.func private @dense(
// CHECK-SAME: %[[X:\w+]]: !tir.buffer<[n, 3], f32>, %[[W:\w+]]: memref<5x3xf32>, %[[Y:\w+]]: !tir.buffer<[n, 5], f32>)
// CHECK: tir.for k to 3
// CHECK: tir.load %[[X]][vi0, vk]
// CHECK: tir.load %[[W]][vi1, vk]
// CHECK: arith.mulf
// CHECK: tir.store %{{.*}}, %[[Y]][vi0, vi1]
// CHECK: dataflow.call_tir @dense(%x, %w) : !relay.tensor<[n, 5], f32>
dataflow.func @main(%x: !relay.tensor<[n, 3], f32>, %w: tensor<5x3xf32>) {
  %0 = relay.nn.dense(%x, %w)
  relay.return %0
}

// -----

// Equal kernels are made once. A scalar is part of its kernel, and 0.0 is not -0.0.
// CHECK-LABEL: tir.func private @add(
// CHECK: arith.constant 0.0
// CHECK: tir.func private @add_1(
// CHECK: arith.constant -0.0
// CHECK-NOT: tir.func
// CHECK-NOT: relay.constant
// CHECK: %[[A:.*]] = dataflow.call_tir @add(%x)
// CHECK-NEXT: %[[B:.*]] = dataflow.call_tir @add(%[[A]])
// CHECK-NEXT: dataflow.call_tir @add_1(%[[B]])
dataflow.func @main(%x: tensor<4xf32>) {
  %zero = relay.constant dense<0.0> : tensor<f32>
  %minus_zero = relay.constant dense<-0.0> : tensor<f32>
  %0 = relay.add(%x, %zero)
  %1 = relay.add(%0, %zero)
  %2 = relay.add(%1, %minus_zero)
  relay.return %2
}

// -----

// A view stays. A size that is no whole dimension is passed. A name that is taken is avoided.
// CHECK-LABEL: tir.func private @exp_1(
// CHECK-SAME: n: index)
// CHECK: %[[FLAT:.*]] = relay.reshape(%x
// CHECK: dataflow.call_tir @exp_1(%[[FLAT]]) vars [n]
dataflow.func @exp(%x: !relay.tensor<[n, 2], f32>) {
  %0 = relay.reshape(%x, newshape = [-1])
  %1 = relay.exp(%0)
  relay.return %1
}

// -----

// A fused group becomes one kernel, with a block for each stage.
// CHECK-LABEL: tir.func private @fused_exp_sum(
// CHECK: math.exp
// CHECK: arith.addf
// CHECK-NOT: primitive
// CHECK: dataflow.call_tir @fused_exp_sum(%x) : tensor<2xf32>
dataflow.func private @fused_exp_sum(%a: tensor<2x3xf32>) -> tensor<2xf32> attributes {primitive} {
  %0 = relay.exp(%a)
  %1 = relay.sum(%0, axis = 1)
  relay.return %1
}
dataflow.func @main(%x: tensor<2x3xf32>) {
  %0 = relay.call @fused_exp_sum(%x) : tensor<2xf32>
  relay.return %0
}

// -----

relay.func @untyped(%x) {
  // expected-error @below {{exp cannot become a kernel until its shapes are known}}
  %0 = relay.exp(%x)
  relay.return %0
}

// -----

// expected-error @below {{this primitive function cannot become a kernel}}
dataflow.func private @nothing(%a: tensor<2xf32>) -> tensor<2xf32> attributes {primitive} {
  relay.return %a
}
dataflow.func @main(%x: tensor<2xf32>) {
  %0 = relay.call @nothing(%x) : tensor<2xf32>
  relay.return %0
}
