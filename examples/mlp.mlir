// A perceptron with two layers, which sorts four rows into three classes.
//
//   tenloom run examples/mlp.mlir
//   tenloom-opt examples/mlp.mlir -p lower-to-affine

relay.func @main(%x: tensor<4x16xf32>, %w1: tensor<32x16xf32>, %b1: tensor<32xf32>,
                 %w2: tensor<3x32xf32>, %b2: tensor<3xf32>) -> tensor<4x3xf32> {
  %0 = relay.nn.dense(%x, %w1)
  %1 = relay.add(%0, %b1)
  %hidden = relay.nn.relu(%1)
  %2 = relay.nn.dense(%hidden, %w2)
  %logits = relay.add(%2, %b2)
  %probabilities = relay.nn.softmax(%logits)
  relay.return %probabilities
}
