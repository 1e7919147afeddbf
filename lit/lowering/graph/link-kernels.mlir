// RUN: tenloom-opt %s -p link-kernels | filecheck %s

// CHECK:      func.call @lowered(%x) : (memref<4xf32>) -> ()
// CHECK-NEXT: dataflow.launch @waiting(%x)
func.func private @lowered(memref<4xf32>)
tir.func private @waiting(%A: memref<4xf32>) {}
func.func @main(%x: memref<4xf32>) {
  dataflow.launch @lowered(%x)
  dataflow.launch @waiting(%x)
  func.return
}
