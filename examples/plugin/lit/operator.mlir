// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s
// RUN: tenloom-opt %s -p infer-types,relay-to-dataflow,legalize-ops,auto-schedule \
// RUN:   | filecheck %s --check-prefix=SCHEDULE
// RUN: tenloom run %s -i 'x=[-3, 0, 1]' | filecheck %s --check-prefix=RESULT

// CHECK: relay.softsign(%x) : !relay.tensor<[n], f32>

// SCHEDULE:      tir.for {{.*}} vectorized
// SCHEDULE-NEXT:   tir.block "softsign"{{.*}}scheduled_by = "softsign"

// RESULT: [-0.75, 0.0, 0.5]
relay.func @main(%x: !relay.tensor<[n], f32>) {
  %y = relay.softsign(%x)
  relay.return %y
}
