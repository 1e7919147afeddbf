// RUN: tenloom-opt %s --split-input-file --verify-diagnostics

func.func @rank(%m: memref<4x4xf32>, %i: index) {
  // expected-error @below {{expected 2 indices, but got 1}}
  %x = affine.load %m[%i] : memref<4x4xf32>
  return
}

// -----

func.func @lanes(%v: vector<4xi32>) {
  // expected-error @below {{the operand and the result must have the same shape}}
  %x = arith.sitofp %v : vector<4xi32> to vector<8xf32>
  return
}

// -----

func.func @narrowing(%x: i32) {
  // expected-error @below {{the result must be wider than the operand}}
  %y = arith.extsi %x : i32 to i8
  return
}

// -----

func.func @copy(%a: memref<4xf32>, %b: memref<5xf32>) {
  // expected-error @below {{differ in shape or element type}}
  memref.copy %a, %b : memref<4xf32> to memref<5xf32>
  return
}

// -----

func.func @bounds() {
  // expected-error @below {{expected a lower and an upper bound for each loop}}
  affine.parallel (%i, %j) = (0) to (4, 4) {
  }
  return
}

// -----

func.func @f(%m: memref<?xf32>, %i: index, %j: index) {
  // expected-error @below {{not affine: the right operand of 'mod' must be a constant or symbolic}}
  %x = affine.load %m[%i mod %j] : memref<?xf32>
  return
}

// -----

func.func @too_few_indices(%m: memref<4x4xf32>, %i: index) {
  // expected-error @+1 {{malformed 'memref.load'}}
  %0 = "memref.load"(%m, %i) : (memref<4x4xf32>, index) -> f32
  func.return
}
