// RUN: tenloom-opt %s -p apply-dpl --split-input-file --verify-diagnostics | filecheck %s

// The inner op goes only where nothing else uses it, and the patterns leave the module.
// CHECK-NOT:   dpl.
// CHECK-LABEL: relay.func @cancel
// CHECK-NEXT:    %kept = relay.exp(%y)
// CHECK-NEXT:    %other = relay.tanh(%y)
// CHECK-NEXT:    %unchanged = relay.log(%other)
// CHECK-NEXT:    relay.tuple(%x, %y, %kept, %unchanged)
dpl.pattern @log_of_exp {
  %x = dpl.wildcard
  %exp = dpl.op "exp"(%x)
  %log = dpl.op "log"(%exp)
  dpl.match %log {
    dpl.replace %log with %x
  }
}
relay.func @cancel(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  %dead = relay.exp(%x)
  %a = relay.log(%dead)
  %kept = relay.exp(%y)
  %b = relay.log(%kept)
  %other = relay.tanh(%y)
  %unchanged = relay.log(%other)
  %all = relay.tuple(%a, %b, %kept, %unchanged)
  relay.return %all
}

// -----

// An attribute is captured and passed on, and a side condition keeps a broadcast.
// CHECK-LABEL: relay.func @conditions
// CHECK-NEXT:    %ones = relay.constant
// CHECK-NEXT:    %[[SUM:.*]] = relay.sum(%x, axis = [1]) : tensor<4xf32>
// CHECK-NEXT:    %sum = relay.negative(%[[SUM]])
// CHECK-NEXT:    %broadcast = relay.multiply(%sum, %ones) : tensor<4x4xf32>
dpl.pattern @times_one {
  %x = dpl.wildcard
  %one = dpl.constant filled 1
  %product = dpl.op "multiply"(%x, %one)
  %same = dpl.same_shape %product as %x
  dpl.match %same {
    dpl.replace %same with %x
  }
}
dpl.pattern @negate_after_sum {
  %x = dpl.wildcard
  %axis = dpl.wildcard
  %negative = dpl.op "negative"(%x)
  %sum = dpl.op "sum"(%negative, axis = %axis, keepdims = false, exclude = false)
  dpl.match %sum {
    %0 = dpl.build "sum"(%x, axis = %axis)
    %1 = dpl.build "negative"(%0)
    dpl.replace %sum with %1
  }
}
relay.func @conditions(%x: tensor<4x4xf32>) {
  %ones = relay.constant dense<1.0> : tensor<4x4xf32>
  %same = relay.multiply(%ones, %x)
  %negative = relay.negative(%same)
  %sum = relay.sum(%negative, axis = [1])
  %broadcast = relay.multiply(%sum, %ones)
  relay.return %broadcast
}

// -----

// The higher priority wins where both match.
// CHECK-LABEL: relay.func @priorities
// CHECK-NEXT:    %[[TWO:.*]] = relay.constant dense<2> : tensor<i32>
// CHECK-NEXT:    %a = relay.multiply(%x, %[[TWO]])
// CHECK-NEXT:    %b = dataflow.call_dps_packed "my.add"(%a, %x) : tensor<4xi32>
dpl.pattern @offload {
  %x = dpl.wildcard
  %y = dpl.wildcard
  %sum = dpl.op "add"(%x, %y)
  dpl.match %sum {
    %0 = dpl.build "dataflow.call_dps_packed"(%x, %y, callee = "my.add")
    dpl.replace %sum with %0
  }
}
dpl.pattern @double priority 1 {
  %x = dpl.wildcard
  %sum = dpl.op "add"(%x, %x)
  dpl.match %sum {
    %two = dpl.number 2 like %x
    %0 = dpl.build "multiply"(%x, %two)
    dpl.replace %sum with %0
  }
}
relay.func @priorities(%x: tensor<4xi32>) {
  %a = relay.add(%x, %x)
  %b = relay.add(%a, %x)
  relay.return %b
}

// -----

// Two roots. The second weight is computed after the first product, so it moves up.
// CHECK-LABEL: dataflow.func @roots
// CHECK:         %late = relay.tanh(%w)
// CHECK-NEXT:    %[[BOTH:.*]] = relay.concatenate(%w, %late, axis = 1)
// CHECK-NEXT:    %[[WIDE:.*]] = relay.matmul(%x, %[[BOTH]]) : tensor<2x8xf32>
// CHECK-NEXT:    %[[HALVES:.*]] = relay.split(%[[WIDE]]
// CHECK-NEXT:    %q = relay.item %[[HALVES]][0]
// CHECK-NEXT:    %k = relay.item %[[HALVES]][1]
// CHECK-NEXT:    %e = relay.exp(%q)
dpl.pattern @merge {
  %x = dpl.wildcard
  %wq = dpl.wildcard
  %wk = dpl.wildcard
  %like_wq = dpl.same_shape %wk as %wq
  %q = dpl.op "matmul"(%x, %wq)
  %k = dpl.op "matmul"(%x, %like_wq)
  dpl.match_graph %q, %k {
    %0 = dpl.build "concatenate"(%wq, %wk, axis = 1)
    %1 = dpl.build "matmul"(%x, %0)
    %2 = dpl.build "split"(%1, indices_or_sections = 2, axis = 1)
    %3 = dpl.build "relay.item"(%2, index = 0)
    %4 = dpl.build "relay.item"(%2, index = 1)
    dpl.replace %q with %3, %k with %4
  }
}
dataflow.func @roots(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) {
  %y = dataflow.block {
    %q = relay.matmul(%x, %w)
    %e = relay.exp(%q)
    %late = relay.tanh(%w)
    %k = relay.matmul(%x, %late)
    %sum = relay.add(%e, %k)
    dataflow.output %sum
  }
  relay.return %y
}

// -----

// Any dialect.
// CHECK-LABEL: func.func @scalars
// CHECK-NEXT:    %[[ZERO:.*]] = arith.constant 0 : i32
// CHECK-NEXT:    %other = arith.subi %[[ZERO]], %a
dpl.pattern @minus_itself {
  %a = dpl.wildcard
  %difference = dpl.op "arith.subi"(%a, %a)
  dpl.match %difference {
    %0 = dpl.build "arith.constant"(value = attr(0 : i32))
    dpl.replace %difference with %0
  }
}
func.func @scalars(%a: i32) -> i32 {
  %zero = arith.subi %a, %a : i32
  %other = arith.subi %zero, %a : i32
  func.return %other : i32
}

// -----

dpl.pattern @swap {
  %x = dpl.wildcard
  %y = dpl.wildcard
  %sum = dpl.op "add"(%x, %y)
  dpl.match %sum {
    %0 = dpl.build "add"(%y, %x)
    dpl.replace %sum with %0
  }
}
relay.func @restless(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{the rules never settle: still applying 'swap'}}
  %0 = relay.add(%x, %y)
  relay.return %0
}

// -----

dpl.pattern @drop_sum {
  %x = dpl.wildcard
  %sum = dpl.op "sum"(%x)
  dpl.match %sum {
    dpl.replace %sum with %x
  }
}
relay.func @mistyped(%x: tensor<4xf32>) {
  // expected-error @below {{cannot apply the rule 'drop_sum': it replaces a value of type float32}}
  %0 = relay.sum(%x)
  relay.return %0
}

// -----

dpl.pattern @misspelt {
  // expected-error @below {{there is no operator 'rellu'}}
  %0 = dpl.op "rellu"(...)
  dpl.match %0
}

// -----

dpl.pattern @edge_in_a_node_pattern {
  %0 = dpl.wildcard
  %1 = dpl.wildcard
  // expected-error @below {{only a graph has edges}}
  dpl.used_by %0, %1
  dpl.match %1
}

// -----

// A constant of `arith` is a constant too, to match and to build.
// CHECK-LABEL: func.func @scalars
// CHECK-NEXT:    %[[ONE:.*]] = arith.constant 1 : i32
// CHECK-NEXT:    %twice = arith.shli %a, %[[ONE]]
// CHECK-NEXT:    %three = arith.constant 3 : i32
// CHECK-NEXT:    arith.muli %twice, %three
dpl.pattern @double_by_shift {
  %x = dpl.wildcard
  %two = dpl.constant filled 2
  %product = dpl.op "arith.muli"(%x, %two)
  dpl.match %product {
    %one = dpl.number 1 like %x
    %0 = dpl.build "arith.shli"(%x, %one)
    dpl.replace %product with %0
  }
}
func.func @scalars(%a: i32) -> i32 {
  %two = arith.constant 2 : i32
  %twice = arith.muli %two, %a : i32
  %three = arith.constant 3 : i32
  %0 = arith.muli %twice, %three : i32
  func.return %0 : i32
}

// -----

// With `binding`, n is any size, but the same one in both operands.
// CHECK-LABEL: relay.func @same_size
// CHECK-NEXT:    relay.maximum(%x, %x)
// CHECK-NEXT:    relay.add(%{{.*}}, %y)
dpl.pattern @without_broadcast {
  %a = dpl.wildcard
  %b = dpl.wildcard
  %left = dpl.has_type %a binding : !relay.tensor<[n], f32>
  %right = dpl.has_type %b binding : !relay.tensor<[n], f32>
  %sum = dpl.op "add"(%left, %right)
  dpl.match %sum {
    %0 = dpl.build "maximum"(%a, %b)
    dpl.replace %sum with %0
  }
}
relay.func @same_size(%x: tensor<4xf32>, %y: tensor<1xf32>) {
  %0 = relay.add(%x, %x)
  %1 = relay.add(%0, %y)
  relay.return %1
}
