// The text of each stage holds only upstream ops, and runs with the same results.

// RUN: tenloom run %s --size n=5 > %t.expected
// RUN: filecheck %s < %t.expected
// RUN: tenloom-opt %s -p lower-to-affine -o %t.affine.mlir
// RUN: tenloom-opt %t.affine.mlir -p lower-to-scf -o %t.scf.mlir
// RUN: tenloom-opt %t.scf.mlir -p lower-to-llvm -o %t.llvm.mlir
// RUN: tenloom run %t.affine.mlir --size n=5 | diff %t.expected -
// RUN: tenloom run %t.scf.mlir --size n=5 | diff %t.expected -
// RUN: tenloom run %t.llvm.mlir --size n=5 | diff %t.expected -
// RUN: %if mlir-opt %{ sed '1i// -----' -s %t.affine.mlir %t.scf.mlir %t.llvm.mlir \
// RUN:   | tenloom-opt --split-input-file --print-op-generic | mlir-opt-22 --split-input-file -o %t.out %}

// CHECK: result0: float32[5, 7]
// CHECK: result1: int32[5]
relay.func @main(%x: !relay.tensor<[n, 3, 8, 8], f32>, %w: tensor<7x16xf32>) {
  %kernel = relay.constant dense<0.125> : tensor<16x3x3x3xf32>
  %0 = relay.nn.conv2d(%x, %kernel, padding = [1, 1])
  %1 = relay.nn.relu(%0)
  %2 = relay.nn.max_pool2d(%1, pool_size = [2, 2], strides = [2, 2])
  %3 = relay.sum(%2, axis = [2, 3])
  %4 = relay.nn.dense(%3, %w)
  %scores = relay.nn.softmax(%4)
  %best = relay.argmax(%4, axis = [1])
  %both = relay.tuple(%scores, %best)
  relay.return %both
}
