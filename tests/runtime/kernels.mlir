// Hand-written entries of each kind, for the runtime's tests.

// y = x * weight + shift, row by row in parallel, and the first half of x's first column.
func.func @main(%x: memref<?x3xf32> {llvm.noalias}, %weight: memref<3xf32> {llvm.noalias},
                %y: memref<?x3xf32> {llvm.noalias}, %shift: f32, %half: memref<?xf32> {llvm.noalias})
    attributes {tenloom.weights = {weight = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>},
                tenloom.signature = {returns = [2, [4]], parameters = [
      {kind = "input", name = "x", dtype = "float32", shape = ["n", 3]},
      {kind = "weight", name = "weight", dtype = "float32", shape = [3]},
      {kind = "output", name = "y", dtype = "float32", shape = ["n", 3]},
      {kind = "scalar", name = "shift", dtype = "float32"},
      {kind = "output", name = "half", dtype = "float32", shape = ["(n + 1) // 2"]}]}} {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?x3xf32>
  %m = memref.dim %half, %c0 : memref<?xf32>
  %w = affine.vector_load %weight[0] : memref<3xf32>, vector<3xf32>
  %shifts = vector.broadcast %shift : f32 to vector<3xf32>
  affine.parallel (%i) = (0) to (symbol(%n)) {
    %scratch = memref.alloc() : memref<100000xf32>
    %row = affine.vector_load %x[%i, 0] : memref<?x3xf32>, vector<3xf32>
    affine.vector_store %row, %scratch[99000] : memref<100000xf32>, vector<3xf32>
    %again = affine.vector_load %scratch[99000] : memref<100000xf32>, vector<3xf32>
    %scaled = vector.fma %again, %w, %shifts : vector<3xf32>
    affine.vector_store %scaled, %y[%i, 0] : memref<?x3xf32>, vector<3xf32>
    memref.dealloc %scratch : memref<100000xf32>
  }
  affine.for %i = 0 to %m {
    %v = affine.load %x[%i, 0] : memref<?x3xf32>
    affine.store %v, %half[%i] : memref<?xf32>
  }
  return
}

// total += x, in place.
func.func @accumulate(%x: memref<?xi32> {llvm.noalias}, %total: memref<?xi32> {llvm.noalias})
    attributes {tenloom.signature = {parameters = [
      {kind = "input", name = "x", dtype = "int32", shape = ["n"]},
      {kind = "buffer", name = "total", dtype = "int32", shape = ["n"], noalias = true}]}} {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xi32>
  affine.parallel (%i) = (0) to (symbol(%n)) {
    %a = affine.load %x[%i] : memref<?xi32>
    %b = affine.load %total[%i] : memref<?xi32>
    %zero = arith.constant 0 : i32
    %valid = arith.cmpi sge, %a, %zero : i32
    cf.assert %valid, "x must not be \"negative\" \C3\A9"
    %c = arith.addi %a, %b : i32
    affine.store %c, %total[%i] : memref<?xi32>
  }
  return
}

// The numbers below n, in memory that the callee allocates, and n. It fails if n is 1000000.
func.func @iota(%n: index) -> (memref<?xi64>, index) {
  %numbers = memref.alloc(%n) : memref<?xi64>
  affine.for %i = 0 to %n {
    %v = arith.index_cast %i : index to i64
    affine.store %v, %numbers[%i] : memref<?xi64>
  }
  %unlucky = arith.constant 1000000 : index
  %lucky = arith.cmpi ne, %n, %unlucky : index
  cf.assert %lucky, "unlucky"
  return %numbers, %n : memref<?xi64>, index
}

// n, the slow way.
func.func @depth(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  %r = scf.if %done -> i64 {
    scf.yield %zero : i64
  } else {
    %m = arith.subi %n, %one : i64
    %below = func.call @depth(%m) : (i64) -> i64
    %here = arith.addi %below, %one : i64
    scf.yield %here : i64
  }
  return %r : i64
}

// Adds x to each row, so one parallel loop runs inside another.
func.func @nested(%x: memref<?xi32>, %rows: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %count = memref.dim %rows, %c0 : memref<?x?xi32>
  %n = memref.dim %x, %c0 : memref<?xi32>
  affine.parallel (%i) = (0) to (symbol(%count)) {
    %large = memref.alloca() : memref<4000000xi32>
    %row = memref.subview %large[0] [%n] [1] : memref<4000000xi32> to memref<?xi32, strided<[1]>>
    %plain = memref.cast %row : memref<?xi32, strided<[1]>> to memref<?xi32>
    %mine = memref.subview %rows[%i, 0] [1, %n] [1, 1]
        : memref<?x?xi32> to memref<?xi32, strided<[1], offset: ?>>
    memref.copy %mine, %plain : memref<?xi32, strided<[1], offset: ?>> to memref<?xi32>
    func.call @accumulate(%x, %plain) : (memref<?xi32>, memref<?xi32>) -> ()
    memref.copy %plain, %mine : memref<?xi32> to memref<?xi32, strided<[1], offset: ?>>
  }
  return
}

func.func private @python(memref<?xf32>, i32, memref<f32>) -> memref<?xf32>
    attributes {tenloom.packed = "test.repeat", tenloom.signature = {parameters = [
      {kind = "input", name = "x", dtype = "float32", shape = ["?"]},
      {kind = "scalar", name = "times", dtype = "int32"},
      {kind = "buffer", name = "total", dtype = "float32"},
      {kind = "result", name = "repeated", dtype = "float32", shape = ["?"]}]}}

func.func @repeat(%x: memref<?xf32>, %times: i32) -> (memref<?xf32>, memref<f32>) {
  %total = memref.alloc() : memref<f32>
  %y = func.call @python(%x, %times, %total) : (memref<?xf32>, i32, memref<f32>) -> memref<?xf32>
  return %y, %total : memref<?xf32>, memref<f32>
}

// Takes a tuple, and returns its fields without computing anything.
func.func @swap(%a: memref<2xi8>, %b: memref<f64>)
    attributes {tenloom.signature = {returns = [1, 0, 0], parameters = [
      {kind = "input", name = "pair", dtype = "bool", shape = [2], path = [0]},
      {kind = "input", name = "pair", dtype = "float64", path = [1]}]}} {
  return
}
