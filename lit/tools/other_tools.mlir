// REQUIRES: mlir-opt
// RUN: tenloom-opt %s -p 'mlir-opt{arguments=--cse}' --print-op-generic | xdsl-opt \
// RUN:   | tenloom run - | filecheck %s

// Infinities come back from MLIR's tool, and then from xDSL's.
// CHECK:      -inf
// CHECK-NEXT: {{^}}inf
memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 0x7F800000]>

func.func @main() {
  %lowest = arith.constant dense<0xFF800000> : vector<2xf32>
  %x = vector.extract %lowest[0] : f32 from vector<2xf32>
  %one = arith.constant 1 : index
  %table = memref.get_global @table : memref<2xf32>
  %y = memref.load %table[%one] : memref<2xf32>
  vector.print %x : f32
  vector.print %y : f32
  return
}
