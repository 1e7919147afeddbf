// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// CHECK: schedule.sequence @kernel {
schedule.sequence @kernel {
  // CHECK-NEXT: %C = schedule.get_block(name = "C") -> block
  %C = schedule.get_block(name = "C") -> block
  // CHECK-NEXT: %i, %j = schedule.get_loops(%C) -> loop, loop
  %i, %j = schedule.get_loops(%C) -> loop, loop
  // CHECK-NEXT: schedule.loop_partition(%i, [n floordiv 8 * 8, none])
  schedule.loop_partition(%i, [n floordiv 8 * 8, none])
  // CHECK-NEXT: schedule.cache_read(%C, 0, "local", consumer_blocks = [%C])
  schedule.cache_read(%C, 0, "local", consumer_blocks = [%C])
  // CHECK-NEXT: schedule.compute_at(%C, %j, preserve_unit_loops = true)
  schedule.compute_at(%C, %j, preserve_unit_loops = true)
  // CHECK-NEXT: schedule.transform_layout(%C, ["read", 0], map<(_0, _1) -> [_1, _0 mod 4]>)
  schedule.transform_layout(%C, ["read", 0], map<(y, x) -> [x, y mod 4]>)
  // CHECK-NEXT: schedule.annotate(%j, "weight", attribute 2.500000e+00 : f64)
  schedule.annotate(%j, "weight", attribute 2.5 : f64)
}
