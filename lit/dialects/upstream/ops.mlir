// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// CHECK: memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 64 : i64}
memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 64}

func.func @accesses(%m: memref<?xf32>, %i: index, %n: index) {
  // CHECK: affine.load %m[%i * 2 + symbol(%n) - 1]
  %x = affine.load %m[%i * 2 + symbol(%n) - 1] : memref<?xf32>
  // CHECK: affine.store %x, %m[(%i + 1) mod 3 + %i floordiv 2 * -1]
  affine.store %x, %m[(%i + 1) mod 3 - %i floordiv 2] : memref<?xf32>
  // CHECK: affine.load %m[%i mod symbol(%n) + symbol(%n) * %i]
  %y = affine.load %m[%i mod symbol(%n) + symbol(%n) * %i] : memref<?xf32>
  // CHECK: memref.prefetch %m[%i], write, locality<1>, data : memref<?xf32>
  memref.prefetch %m[%i], write, locality<1>, data : memref<?xf32>
  return
}

func.func @loops(%n: index, %x: f32) {
  // CHECK: affine.parallel (%i, %j) = (0, max(1, symbol(%n))) to (4, 9) step (1, 2) reduce ("addf") -> (f32)
  %sum = affine.parallel (%i, %j) = (0, max(1, symbol(%n))) to (4, 9) step (1, 2) reduce ("addf") -> f32 {
    affine.yield %x : f32
  }
  // CHECK: scf.parallel (%k) = (%n) to (%n) step (%n) {
  // CHECK-NEXT: } {loop_annotation = #llvm.loop_annotation<unroll = <count = 4 : i32>>}
  scf.parallel (%k) = (%n) to (%n) step (%n) {
    scf.reduce
  } {loop_annotation = #llvm.loop_annotation<unroll = #llvm.loop_unroll<count = 4 : i32>>}
  return
}

func.func @vectors(%m: memref<?xf32>, %i: index, %v: vector<4xf32>) {
  // CHECK: %mask = arith.cmpf olt, %v, %v fastmath<nnan> : vector<4xf32>
  %mask = arith.cmpf olt, %v, %v fastmath<nnan> : vector<4xf32>
  // CHECK: arith.select %mask, %v, %v : vector<4xi1>, vector<4xf32>
  %chosen = arith.select %mask, %v, %v : vector<4xi1>, vector<4xf32>
  %lanes = vector.step : vector<4xindex>
  // CHECK: vector.scatter %m[%i] [%lanes], %mask, %chosen
  vector.scatter %m[%i] [%lanes], %mask, %chosen : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
  return
}

// CHECK-LABEL: @flags
func.func @flags(%a: i32, %x: f32) {
  // CHECK-NEXT: arith.divsi %a, %a exact : i32
  %0 = arith.divsi %a, %a exact : i32
  // CHECK-NEXT: arith.shrui %a, %a exact : i32
  %1 = "arith.shrui"(%a, %a) <{isExact}> : (i32, i32) -> i32
  // CHECK-NEXT: arith.trunci %a overflow<nuw> : i32 to i8
  %2 = arith.trunci %a overflow<nuw> : i32 to i8
  // CHECK-NEXT: arith.trunci %a : i32 to i8
  %3 = "arith.trunci"(%a) <{overflowFlags = #arith.overflow<none>}> : (i32) -> i8
  // CHECK-NEXT: arith.truncf %x toward_zero fastmath<nnan> : f32 to f16
  %4 = arith.truncf %x fastmath<nnan> {roundingmode = 3 : i32} : f32 to f16
  // CHECK-NEXT: arith.extf %x fastmath<nnan> : f32 to f64
  %5 = arith.extf %x fastmath<nnan> : f32 to f64
  // CHECK-NEXT: scf.for unsigned %i = %a to %a step %a : i32 {
  scf.for unsigned %i = %a to %a step %a : i32 {
  }
  return
}

// CHECK-LABEL: @tokens
func.func @tokens(%n: index, %host: memref<?xf32>) {
  // CHECK-NEXT: %start = gpu.wait async
  %start = gpu.wait async
  // CHECK-NEXT: %m, %ready = gpu.alloc async [%start] (%n) : memref<?xf32>
  %m, %ready = gpu.alloc async [%start] (%n) : memref<?xf32>
  // CHECK-NEXT: gpu.memcpy [%ready] %m, %host : memref<?xf32>, memref<?xf32>
  gpu.memcpy [%ready] %m, %host : memref<?xf32>, memref<?xf32>
  return
}
