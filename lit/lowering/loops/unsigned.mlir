// RUN: tenloom run %s | filecheck %s
// RUN: tenloom run %s -p canonicalize,scf-for-loop-unroll,convert-scf-to-cf | filecheck %s

// 200 is -56 as a signed byte. The values are those that mlir-runner prints.
func.func @main() {
  %zero = arith.constant 0 : i8
  %low = arith.constant 100 : i8
  %high = arith.constant 200 : i8
  %step = arith.constant 1 : i8
  %long = arith.constant 201 : i8
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32

  // CHECK: {{^100$}}
  %custom = scf.for unsigned %i = %low to %high step %step iter_args(%n = %none) -> i32 : i8 {
    %next = arith.addi %n, %one overflow<nsw> : i32
    scf.yield %next : i32
  }
  vector.print %custom : i32

  // CHECK-NEXT: {{^100$}}
  %generic = "scf.for"(%low, %high, %step, %none) ({
  ^bb0(%i: i8, %n: i32):
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  }) {unsignedCmp} : (i8, i8, i8, i32) -> i32
  vector.print %generic : i32

  // CHECK-NEXT: {{^1$}}
  %once = scf.for %i = %zero to %high step %long iter_args(%n = %none) -> i32 : i8 {
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  } {unsignedCmp}
  vector.print %once : i32

  // CHECK-NEXT: {{^0$}}
  %signed = scf.for %i = %low to %high step %step iter_args(%n = %none) -> i32 : i8 {
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  }
  vector.print %signed : i32

  // CHECK-NEXT: {{^25$}}
  %four = arith.constant 4 : i32
  %quarter = arith.divsi %custom, %four exact : i32
  %byte = arith.trunci %quarter overflow<nsw, nuw> : i32 to i8
  vector.print %byte : i8
  return
}
