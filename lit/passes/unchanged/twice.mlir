// RUN: tenloom-opt %s -p 'lower-to-gpu{target=cuda}' -o %t.gpu.mlir
// RUN: tenloom-opt %t.gpu.mlir --attach-target --lower-to-gpu | diff %t.gpu.mlir -
// RUN: tenloom-opt %t.gpu.mlir --lower-to-nvvm -o %t.nvvm.mlir
// RUN: tenloom-opt %t.nvvm.mlir --lower-to-nvvm | diff %t.nvvm.mlir -

// The GPU's pipelines leave their own output alone, and so does naming the same target again.
relay.func @main(%x: tensor<64xf32>) {
  %y = relay.add(%x, %x)
  relay.return %y
}
