// RUN: tenloom-opt %s --target 'llvm -mcpu=haswell' -p lower-to-affine | filecheck %s

// Each task reads whole rows, and leaves one row of partial results.
// CHECK: memref<8x1024xf32>
// CHECK: affine.parallel (%{{.*}}) = (0) to (8)
relay.func @main(%x: tensor<4096x1024xf32>) {
  %y = relay.max(%x, axis = [0])
  relay.return %y
}
