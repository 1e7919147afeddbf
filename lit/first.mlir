// RUN: tenloom-opt %s -p lower-to-affine | filecheck %s
// CHECK: affine.for
// CHECK: %[[PRODUCT:.*]] = arith.mulf {{.*}} : vector<
// CHECK-NOT: affine.for
// CHECK: arith.addf %[[PRODUCT]]
relay.func @main(%x: tensor<1024xf32>, %y: tensor<1024xf32>) {
  %product = relay.multiply(%x, %y)
  %sum = relay.add(%product, %x)
  relay.return %sum
}
