// RUN: tenloom run %s | filecheck %s --match-full-lines
// RUN: tenloom run %s -p canonicalize,lower-affine,cse,licm,convert-scf-to-cf,time-kernels \
// RUN:   | filecheck %s --match-full-lines

// Each kind of loop and branch. The values are those that mlir-runner prints.
func.func private @affine(%n: index) {
  %zero = arith.constant 0 : index
  %m = memref.alloc() : memref<4x6xindex>
  affine.parallel (%i, %j) = (0, 0) to (4, 6) {
    %v = affine.apply affine_map<(i, j) -> ((i - j) mod 4 + (j ceildiv 4) * 10)>(%i, %j)
    affine.store %v, %m[%i, %j] : memref<4x6xindex>
  }
  // CHECK: ( 1, 10, 13, 12, 11, 20 )
  %row = affine.vector_load %m[1, 0] : memref<4x6xindex>, vector<6xindex>
  vector.print %row : vector<6xindex>

  // CHECK-NEXT: 34
  %sum = affine.for %j = max affine_map<()[n] -> (n - 9, 1)>()[%n]
      to min affine_map<()[n] -> (n, 6)>()[%n] step 2 iter_args(%total = %zero) -> index {
    %v = affine.load %m[symbol(%n) - 7, %j] : memref<4x6xindex>
    %kept = affine.if affine_set<(j) : (j - 3 >= 0)>(%j) -> index {
      affine.yield %v : index
    } else {
      affine.yield %zero : index
    }
    %next = arith.addi %total, %kept : index
    affine.yield %next : index
  }
  vector.print %sum : index

  // CHECK-NEXT: 23
  %count = affine.parallel (%i, %j) = (0, 0) to (4, 6) reduce ("addi") -> i64 {
    %one = affine.min affine_map<(i, j) -> (i + j, 1)>(%i, %j)
    %term = arith.index_cast %one : index to i64
    affine.yield %term : i64
  }
  vector.print %count : i64
  memref.dealloc %m : memref<4x6xindex>
  return
}

func.func private @structured(%n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index

  // CHECK-NEXT: 5040
  %factorial = scf.parallel (%i) = (%zero) to (%n) step (%one) init (%one) -> index {
    %factor = arith.addi %i, %one : index
    scf.reduce(%factor : index) {
    ^bb0(%a: index, %b: index):
      %product = arith.muli %a, %b : index
      scf.reduce.return %product : index
    }
  }
  vector.print %factorial : index

  // CHECK-NEXT: 315
  %odd = scf.while (%x = %factorial) : (index) -> index {
    %rest = arith.remui %x, %two : index
    %is_even = arith.cmpi eq, %rest, %zero : index
    scf.condition(%is_even) %x : index
  } do {
  ^bb0(%x: index):
    %half = arith.divui %x, %two : index
    scf.yield %half : index
  }
  vector.print %odd : index

  // CHECK-NEXT: 2
  %chosen = scf.index_switch %n -> index
  case 6 { scf.yield %one : index }
  case 7 {
    %inner = scf.execute_region -> index { scf.yield %two : index }
    scf.yield %inner : index
  }
  default { scf.yield %zero : index }
  vector.print %chosen : index
  return
}

func.func private @mathematics() {
  %x = arith.constant dense<[-200.0, -1.0, 0.5, 200.0]> : vector<4xf32>
  // CHECK-NEXT: ( 0, 0.367879, 1.64872, inf )
  %exp = math.exp %x : vector<4xf32>
  vector.print %exp : vector<4xf32>
  // CHECK-NEXT: ( -1, -0.761594, 0.462117, 1 )
  %tanh = math.tanh %x : vector<4xf32>
  vector.print %tanh : vector<4xf32>
  // CHECK-NEXT: ( -inf, -1, 0.5, inf )
  %log = math.log %exp : vector<4xf32>
  vector.print %log : vector<4xf32>
  return
}

func.func @main() {
  %n = arith.constant 7 : index
  call @affine(%n) : (index) -> ()
  call @structured(%n) : (index) -> ()
  call @mathematics() : () -> ()
  return
}
