// RUN: tenloom-opt %s --split-input-file --verify-diagnostics

relay.func @mismatch(%x: tensor<2x3xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{cannot apply add to Tensor[(2, 3), float32] and Tensor[(4), float32]}}
  %0 = relay.add(%x, %y)
  relay.return %0
}

// -----

relay.func @wrong_result(%x: !relay.tensor<[n], f32>, %y: !relay.tensor<[m], f32>) {
  // expected-error @below {{log gives Tensor[(n), float32], but its result is declared as}}
  %0 = relay.log(%x) : !relay.tensor<[m], f32>
  relay.return %0
}

// -----

relay.func @operand_count(%x: tensor<f32>) {
  // expected-error @below {{it takes the operands (lhs, rhs), but is given 1}}
  %0 = relay.add(%x)
  relay.return %0
}

// -----

relay.func @attribute_type(%x: tensor<4xf32>) {
  // expected-error @below {{'keepdims' must be bool}}
  %0 = "relay.sum"(%x) <{keepdims = "yes"}> : (tensor<4xf32>) -> tensor<f32>
  relay.return %0
}

// -----

relay.func @field(%t: tuple<tensor<f32>>) {
  // expected-error @below {{(float32,) has no field 1}}
  %0 = relay.item %t[1]
  relay.return %0
}

// -----

relay.func @condition(%c: tensor<2xi1>) {
  // expected-error @below {{the condition of an if must be a scalar bool}}
  %0 = relay.if %c { relay.yield %c } else { relay.yield %c }
  relay.return %0
}

// -----

relay.func @branches(%c: tensor<i1>, %x: tensor<f32>) {
  // expected-error @below {{the branches of an if give bool and float32}}
  %0 = relay.if %c { relay.yield %c } else { relay.yield %x }
  relay.return %0
}

// -----

relay.func @returns(%x: tensor<2xf32>) -> tensor<3xf32> {
  // expected-error @below {{the function must return Tensor[(3), float32]}}
  relay.return %x
}

// -----

relay.func @same_size(%x: !relay.tensor<[n], f32>, %y: !relay.tensor<[n], f32>) {
  relay.return %x
}
relay.func @caller(%x: tensor<2xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{argument 2 of @same_size must be Tensor[(n), float32]}}
  %0 = relay.call @same_size(%x, %y)
  relay.return %0
}

// -----

// expected-error @below {{this type is spelled tensor<4xf32>}}
relay.func @spelling(%x: !relay.tensor<[4], f32>) {
  relay.return %x
}

// -----

relay.func @attribute_in_braces(%x: tensor<2x3xf32>) {
  %0 = relay.exp(%x) {my.mark}
  // expected-error @below {{cannot apply sum: 'axis' in braces would have no effect}}
  %1 = relay.sum(%0) {axis = 1}
  relay.return %1
}

// -----

relay.func @attribute_given_twice(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot apply sum: 'axis' in braces would have no effect}}
  %0 = "relay.sum"(%x) <{axis = 0}> {axis = 1} : (tensor<2x3xf32>) -> !relay.unknown
  relay.return %0
}
