// RUN: tenloom-opt %s --split-input-file --verify-diagnostics

func.func @unknown_op(%x: i32) {
  // expected-error @below {{unknown operation 'func.retrun'}}
  // expected-note @below {{did you mean 'func.return'?}}
  func.retrun
}

// -----

func.func @undefined(%x: i32) -> i32 {
  %y = arith.addi %x, %z : i32  // expected-error {{use of undefined value '%z'}}
  func.return %y : i32
}

// -----

func.func @use_before_definition(%x: i32) -> i32 {
  %y = arith.addi %x, %z : i32
  // expected-error @above {{'%z' is used before it is defined}}
  %z = arith.addi %x, %x : i32
  func.return %y : i32
}

// -----

func.func @own_result(%x: i32) -> i32 {
  // expected-error @+1 {{'%y' is used before it is defined}}
  %y = arith.addi %x, %y : i32
  func.return %y : i32
}

// -----

func.func @one_branch_only(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^then, ^join
^then:
  %y = arith.addi %x, %x : i32
  cf.br ^join
^join:
  // expected-error @below {{the definition of '%y' does not dominate this use}}
  func.return %y : i32
}

// -----

func.func @dominance_follows_branches_not_text(%c: i1, %x: i32) -> i32 {
  cf.br ^define
^use:
  cf.cond_br %c, ^define, ^exit
^exit:
  func.return %y : i32
^define:
  %y = arith.addi %x, %x : i32
  cf.br ^use
}

// -----

%outer = arith.constant 1 : i32
func.func @isolated() -> i32 {
  // expected-error @below {{'%outer' is defined outside the enclosing 'func.func'}}
  func.return %outer : i32
}

// -----

func.func private @twice()
// expected-error @below {{redefinition of '@twice'}}
func.func private @twice()

// -----

func.func private @callee(i32)
func.func @caller(%x: f32) {
  // expected-error-re @below {{@callee has type {{.*}}, not (f32) -> ()}}
  func.call @callee(%x) : (f32) -> ()
  func.return
}

// -----

func.func @no_terminator(%x: i32) {
  // expected-error @below {{a block of 'func.func' has no terminator}}
  %y = arith.addi %x, %x : i32
}

// -----

// expected-error @below {{larger than the limit of 1 GiB}}
%0 = arith.constant dense<0.0> : tensor<100000x100000xf32>

// -----

// expected-error @below {{before closing string literal}}
func.func private @f() attributes {a = "a long string that never ends, read in linear time}

// -----

func.func @bound_from_its_own_body(%n: index) {
  // expected-error @below {{is defined only inside the op that uses it}}
  scf.parallel (%i) = (%inner) to (%n) step (%n) {
    %inner = arith.addi %i, %n : index
    scf.reduce
  }
  return
}

// -----

// The body of a module is a graph, where order means nothing.
%early = arith.addi %late, %late : i32
%late = arith.constant 1 : i32
