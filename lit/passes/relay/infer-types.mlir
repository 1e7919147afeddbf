// RUN: tenloom-opt %s -p infer-types --split-input-file --verify-diagnostics | filecheck %s

// A function without types gets those of its first call. One that is never called is unchanged.
// CHECK:      relay.func @double(%x: !relay.tensor<[n, 4], f32>) -> !relay.tensor<[n, 4], f32>
// CHECK:      relay.func @unused(%x) {
// CHECK:      relay.func @main
// CHECK-NEXT:   relay.call @double(%x) : !relay.tensor<[n, 4], f32>
// CHECK-NEXT:   relay.call @double(%y) : tensor<2x4xf32>
relay.func @double(%x) {
  %0 = relay.add(%x, %x)
  relay.return %0
}
relay.func @unused(%x) {
  relay.return %x
}
relay.func @main(%x: !relay.tensor<[n, 4], f32>, %y: tensor<2x4xf32>) {
  %0 = relay.call @double(%x)
  %1 = relay.call @double(%y)
  relay.return %1
}

// -----

// A size that changes with each recursive call is widened, and is named where it is computed with.
// CHECK:      relay.func @grow(%c: tensor<i1>, %x: tensor<1xf32>) -> tensor<?xf32>
// CHECK:        %[[INNER:.*]] = relay.call @grow(%c, %x) : tensor<?xf32>
// CHECK-NEXT:   %[[NAMED:.*]] = dataflow.match_cast %[[INNER]] : !relay.tensor<[any0], f32>
// CHECK-NEXT:   relay.concatenate(%[[NAMED]], %x) : !relay.tensor<[any0 + 1], f32>
relay.func @grow(%c: tensor<i1>, %x: tensor<1xf32>) {
  %0 = relay.if %c {
    %1 = relay.call @grow(%c, %x)
    %2 = relay.concatenate(%1, %x)
    relay.yield %2
  } else {
    relay.yield %x
  }
  relay.return %0
}

// -----

// Types reach a local function through the function that it is passed to.
// CHECK: relay.func @apply(%f: (tensor<i8>) -> tensor<i8>, %x: tensor<i8>) -> tensor<i8>
// CHECK: relay.fn(%y: tensor<i8>) -> tensor<i8>
relay.func @apply(%f, %x) {
  %0 = relay.apply %f(%x)
  relay.return %0
}
relay.func @main(%x: tensor<i8>) {
  %f = relay.fn(%y) {
    relay.return %y
  }
  %0 = relay.call @apply(%f, %x)
  relay.return %0
}

// -----

relay.func @branches(%c: tensor<i1>, %x: tensor<2xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{the branches of an if give Tensor[(2), float32] and Tensor[(3), float32]}}
  %0 = relay.if %c { relay.yield %x } else { relay.yield %y }
  relay.return %0
}

// -----

relay.func @unbound(%x: tensor<f32>) {
  // expected-error @below {{the size 'k' has no value here}}
  %0 = relay.broadcast_to(%x, shape = [k])
  relay.return %0
}

// -----

// expected-error @below {{the type of this function's result contains itself}}
relay.func @infinite() {
  %0 = relay.call @infinite()
  %1 = relay.tuple(%0)
  relay.return %1
}

// -----

// Weights take the shapes that their layers imply, and keep a dtype that they have.
// CHECK-LABEL: @layers(
// CHECK-SAME:    %w: tensor<3x3x2x6xf32>, %b: tensor<6xf32>, %d: tensor<5x6xf16>, %free)
relay.func @layers(%x: tensor<1x4x8x8xf32>, %w, %b, %d: !relay.tensor<*, f16>, %free) {
  %0 = relay.nn.conv2d(%x, %w, groups = 2, channels = 6, kernel_size = 3, kernel_layout = "HWIO")
  %1 = relay.nn.bias_add(%0, %b)
  %2 = relay.cast(%1, dtype = "float16")
  %3 = relay.nn.dense(%2, %d, units = 5)
  %4 = relay.nn.dense(%3, %free)
  relay.return %4
}
