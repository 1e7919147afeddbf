// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s
// RUN: tenloom-opt %s -p lower-to-affine --check-results --target 'llvm -mcpu=haswell' \
// RUN:   | filecheck %s --check-prefix=FUSED
// RUN: tenloom run %s -i 'x=[-1, 0, 2]' | filecheck %s --check-prefix=RESULT

// CHECK: poly.eval %x, [1.0, 0.5, -2.0] : !relay.tensor<[n], f32>

// One kernel holds the polynomial and the operator after it, with nothing stored in between.
// FUSED:     arith.mulf {{.*}} : vector<8xf32>
// FUSED-NOT: store
// FUSED:     math.absf {{.*}} : vector<8xf32>

// RESULT: [1.5, 1.0, 6.0]
relay.func @main(%x: !relay.tensor<[n], f32>) {
  %y = poly.eval %x, [1, 0.5, -2] : !relay.tensor<[n], f32>
  %z = relay.abs(%y)
  relay.return %z
}
