// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// Each query's result is marked with the query's name.
// CHECK-LABEL: tir.func @queries(
// CHECK: tir.for i to 4 attributes {all_loops = 0 : i64}
// CHECK: tir.block "first"{{.*}} attributes {producer = true, blocks = 0 : i64}
// CHECK: tir.block "second"{{.*}} attributes {consumer = true, child = 1 : i64}
tir.func @queries(%A: memref<4xf32>, %B: memref<4xf32>) {
  %zero = arith.constant 0.0 : f32
  tir.for i to 4 {
    tir.block "first"(vi: spatial 4 = i) {
      tir.store %zero, %A[vi] : memref<4xf32>
    }
    tir.block "second"(vi: spatial 4 = i) {
      %0 = tir.load %A[vi] : memref<4xf32>
      tir.store %0, %B[vi] : memref<4xf32>
    }
  }
}
schedule.sequence @queries {
  %producer = schedule.get_producers("second") -> block
  schedule.annotate(%producer, "producer", true)
  %consumer = schedule.get_consumers(%producer) -> block
  schedule.annotate(%consumer, "consumer", true)
  %blocks:2 = schedule.get_blocks() -> block, block
  schedule.annotate(%blocks#0, "blocks", 0)
  %loop = schedule.get_all_loops() -> loop
  schedule.annotate(%loop, "all_loops", 0)
  %children:2 = schedule.get_child_blocks(%loop) -> block, block
  schedule.annotate(%children#1, "child", 1)
}

// -----

tir.func @empty() {}
// expected-error @below {{there is no kernel 'other' to schedule}}
schedule.sequence @other {}

// -----

tir.func @wrong_count() {
  tir.for i to 4 {}
}
schedule.sequence @wrong_count {
  // expected-error @below {{get_all_loops gives loop here}}
  %i, %j = schedule.get_all_loops() -> loop, loop
}

// -----

tir.func @wrong_kind() {
  tir.for i to 4 {}
}
schedule.sequence @wrong_kind {
  %i = schedule.get_all_loops() -> loop
  // expected-error @below {{'block' of compute_inline takes a block, not loop 'i'}}
  schedule.compute_inline(%i)
}

// -----

tir.func @replaced_loop() {
  tir.for i to 4 {}
}
schedule.sequence @replaced_loop {
  %i = schedule.get_all_loops() -> loop
  schedule.split(%i, [2, 2])
  // expected-error @below {{loop 'i' is not in this schedule}}
  schedule.unroll(%i)
}
