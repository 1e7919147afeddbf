// RUN: tenloom-opt %s -p linalg-to-tir --verify-roundtrip | filecheck %s
// RUN: tenloom run %s --entry main | filecheck %s --check-prefix=RESULT

// The sum is made apart, and then added to what the output held.
// CHECK:      tir.func private @matvec(%buffer0: !tir.buffer<[n0, 2], f32>, %buffer1: memref<2xf32>, %buffer2: !tir.buffer<[n0], f32>)
// CHECK:        tir.block "matvec"(vi0: spatial n0 = i0, vi1: reduce 2 = i1) init {
// CHECK:        tir.block "matvec_update"(vi0: spatial n0 = i0) {
// CHECK-LABEL: func.func private @product
// CHECK:         cf.assert %{{.*}}, "{{.*}}linalg.matvec: the sizes of the operands do not agree"
// CHECK:         dataflow.launch @matvec(%a, %x, %y)
func.func private @product(%a: memref<?x2xf32>, %x: memref<2xf32>, %y: memref<?xf32>) {
  linalg.matvec ins(%a, %x : memref<?x2xf32>, memref<2xf32>) outs(%y : memref<?xf32>)
  return
}

// A kernel cannot print.
// CHECK-LABEL: func.func private @show
// CHECK:         scf.for
// CHECK:           vector.print
func.func private @show(%y: memref<?xf32>) {
  linalg.map outs(%y : memref<?xf32>) (%old: f32) {
    vector.print %old : f32
    linalg.yield %old : f32
  }
  return
}

memref.global "private" constant @matrix : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0]]>

// A strided output goes through a copy.
// CHECK-LABEL: func.func @main
// CHECK:         memref.copy %column, %[[DENSE:.*]] :
// CHECK:         dataflow.launch @fill(%[[DENSE]])
// CHECK-NEXT:    memref.copy %[[DENSE]], %column
// RESULT:      {{^}}35{{$}}
// RESULT-NEXT: {{^}}45{{$}}
func.func @main() {
  %five = arith.constant 5.0 : f32
  %m = memref.get_global @matrix : memref<2x2xf32>
  %a = memref.alloc() : memref<2x2xf32>
  memref.copy %m, %a : memref<2x2xf32> to memref<2x2xf32>
  %column = memref.subview %a[0, 1] [2, 1] [1, 1] : memref<2x2xf32> to memref<2xf32, strided<[2], offset: 1>>
  linalg.fill ins(%five : f32) outs(%column : memref<2xf32, strided<[2], offset: 1>>)
  %x = memref.alloc() : memref<2xf32>
  %y = memref.alloc() : memref<2xf32>
  linalg.fill ins(%five : f32) outs(%x : memref<2xf32>)
  linalg.fill ins(%five : f32) outs(%y : memref<2xf32>)
  %any_a = memref.cast %a : memref<2x2xf32> to memref<?x2xf32>
  %any_y = memref.cast %y : memref<2xf32> to memref<?xf32>
  call @product(%any_a, %x, %any_y) : (memref<?x2xf32>, memref<2xf32>, memref<?xf32>) -> ()
  call @show(%any_y) : (memref<?xf32>) -> ()
  return
}
