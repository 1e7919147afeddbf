// RUN: not tenloom-opt %s --load %S/Inputs/passes.py --check-results -i 'x=[1, -2]' -i 'y=[1, 3]' \
// RUN:   -p cancel-negations,distribute-relu,lower-to-affine 2>&1 | filecheck %s
// RUN: tenloom-opt %s --check-results -p lower-to-llvm | filecheck %s --check-prefix=SOUND

// The first rule is right, and the second is wrong.
// CHECK:      error: pass 'distribute-relu' changes the results of @main
// CHECK-SAME:   result0[1] was 1.0, and is 3.0 (1 of 2 elements differ)
// CHECK:      note: the IR before it:
// CHECK-NOT:    relay.negative
// CHECK:        %[[SUM:.*]] = relay.add(%x, %y)
// CHECK-NEXT:   relay.nn.relu(%[[SUM]])
// CHECK:      note: the IR after it:
// CHECK:        relay.nn.relu(%x)

// SOUND: llvm.func
relay.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) {
  %0 = relay.negative(%x)
  %1 = relay.negative(%0)
  %2 = relay.add(%1, %y)
  %3 = relay.nn.relu(%2)
  relay.return %3
}
