// RUN: tenloom-opt %s -p infer-types,dataflow-bufferize --verify-roundtrip | filecheck %s
// RUN: tenloom run %s -p infer-types,dataflow-bufferize,tir-to-affine,link-kernels,affine-to-scf,scf-to-cf,convert-to-llvm | filecheck %s --check-prefix RESULT

tir.func private @grow(%A: !tir.buffer<[n], i32>, %B: !tir.buffer<[n + 1], i32>) {
  %seven = arith.constant 7 : i32
  tir.store %seven, %B[n] : !tir.buffer<[n + 1], i32>
  tir.for i to n {
    %a = tir.load %A[i] : !tir.buffer<[n], i32>
    %b = arith.addi %a, %a : i32
    tir.store %b, %B[i] : !tir.buffer<[n + 1], i32>
  }
}

// Sizes come first, a temporary is released after its last use, and the last kernel fills the output.
// CHECK-LABEL: func.func private @chain
// CHECK-SAME:    (%[[X:.*]]: memref<?xi32>, %[[OUT:.*]]: memref<?xi32>) attributes {tenloom.unplanned}
// CHECK:         %[[ONE_MORE:.*]] = arith.addi
// CHECK:         %[[TWO_MORE:.*]] = arith.addi
// CHECK:         %[[A:.*]] = memref.alloc(%[[ONE_MORE]])
// CHECK-NEXT:    dataflow.launch @grow(%[[X]], %[[A]])
// CHECK-NEXT:    %[[B:.*]] = memref.alloc(%[[TWO_MORE]])
// CHECK-NEXT:    dataflow.launch @grow(%[[A]], %[[B]])
// CHECK-NEXT:    memref.dealloc %[[A]]
// CHECK-NEXT:    dataflow.launch @grow(%[[B]], %[[OUT]])
// CHECK-NEXT:    memref.dealloc %[[B]]
// CHECK-NEXT:    func.return
dataflow.func private @chain(%x: !relay.tensor<[n], i32>) {
  %0 = dataflow.call_tir @grow(%x) : !relay.tensor<[n + 1], i32>
  %1 = dataflow.call_tir @grow(%0) : !relay.tensor<[n + 2], i32>
  %2 = dataflow.call_tir @grow(%1) : !relay.tensor<[n + 3], i32>
  relay.return %2
}

// What a branch uses is released on each way out.
// CHECK-LABEL: func.func @main
// CHECK:         %[[T:.*]] = memref.alloc() {{.*}} : memref<4xi32>
// CHECK:         cf.cond_br
// CHECK:         memref.dealloc %[[T]]
// CHECK-NEXT:    func.return
// CHECK:         memref.dealloc %[[T]]
// CHECK-NEXT:    func.return
// RESULT: [16, 56, 28, 14, 7]
dataflow.func @main() {
  %x = relay.constant dense<1> : tensor<1xi32>
  %c = relay.constant dense<true> : tensor<i1>
  %0 = relay.call @chain(%x)
  %1 = relay.if %c {
    %2 = dataflow.call_tir @grow(%0) : tensor<5xi32>
    relay.yield %2
  } else {
    %zeros = relay.constant dense<0> : tensor<5xi32>
    relay.yield %zeros
  }
  relay.return %1
}
