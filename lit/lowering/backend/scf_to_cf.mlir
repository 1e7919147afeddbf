// RUN: tenloom-opt %s -p scf-to-cf | filecheck %s

// CHECK-LABEL: @loop
// CHECK-NEXT:   cf.br ^[[HEADER:.*]](%lower, %x : index, f32)
// CHECK-NEXT: ^[[HEADER]](%[[I:.*]]: index, %[[SUM:.*]]: f32):
// CHECK-NEXT:   %[[MORE:.*]] = arith.cmpi slt, %[[I]], %upper
// CHECK-NEXT:   cf.cond_br %[[MORE]], ^[[BODY:.*]], ^[[AFTER:.*]]
// CHECK-NEXT: ^[[BODY]]:
// CHECK-NEXT:   %new = arith.addf %[[SUM]], %x
// CHECK-NEXT:   %[[NEXT:.*]] = arith.addi %[[I]], %step overflow<nsw>
// CHECK-NEXT:   cf.br ^[[HEADER]](%[[NEXT]], %new : index, f32) {loop_annotation =
// CHECK-NEXT: ^[[AFTER]]:
// CHECK-NEXT:   func.return %[[SUM]]
func.func @loop(%lower: index, %upper: index, %step: index, %x: f32) -> f32 {
  %r = scf.for %i = %lower to %upper step %step iter_args(%sum = %x) -> f32 {
    %new = arith.addf %sum, %x : f32
    scf.yield %new : f32
  } {loop_annotation = #llvm.loop_annotation<unroll = <full = true>>}
  return %r : f32
}

// CHECK-LABEL: @straight
// CHECK-NEXT: func.return
func.func @straight() {
  return
}
