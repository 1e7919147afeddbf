// RUN: tenloom-opt %s -p fold-weight-packing --split-input-file | filecheck %s

// CHECK-LABEL: tir.func private @kernel(%W: memref<3x2xi32>, %O: memref<i32>)
// CHECK-NEXT:    tir.load %W[2, 1]
// CHECK:       %[[PACKED:.*]] = relay.constant dense<{{\[\[}}1, 4], [2, 5], [3, 6]]>
// CHECK-NEXT:  dataflow.call_tir @kernel(%[[PACKED]])
tir.func private @kernel(%W: memref<2x3xi32>, %O: memref<i32>) {
  %T = tir.alloc : memref<3x2xi32>
  tir.for i to 3 {
    tir.for j to 2 {
      tir.block "pack"(vi: spatial 3 = i, vj: spatial 2 = j) {
        %w = tir.load %W[vj, vi] : memref<2x3xi32>
        tir.store %w, %T[vi, vj] : memref<3x2xi32>
      }
    }
  }
  %x = tir.load %T[2, 1] : memref<3x2xi32>
  tir.store %x, %O[] : memref<i32>
}
dataflow.func @main() -> tensor<i32> {
  %w = relay.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %0 = dataflow.call_tir @kernel(%w) : tensor<i32>
  relay.return %0
}

// -----

// An operand that arrives at run time is packed at run time.
// CHECK-LABEL: tir.func private @kernel(%W: memref<2xi32>
// CHECK:         tir.block "pack"
tir.func private @kernel(%W: memref<2xi32>, %O: memref<i32>) {
  %T = tir.alloc : memref<2xi32>
  tir.for i to 2 {
    tir.block "pack"(vi: spatial 2 = i) {
      %w = tir.load %W[1 - vi] : memref<2xi32>
      tir.store %w, %T[vi] : memref<2xi32>
    }
  }
  %x = tir.load %T[0] : memref<2xi32>
  tir.store %x, %O[] : memref<i32>
}
dataflow.func @main(%w: tensor<2xi32>) -> tensor<i32> {
  %0 = dataflow.call_tir @kernel(%w) : tensor<i32>
  relay.return %0
}
