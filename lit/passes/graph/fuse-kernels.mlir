// RUN: tenloom-opt %s -p relay-to-dataflow,legalize-ops,annotate-kernels | filecheck %s --check-prefix=KIND
// RUN: tenloom-opt %s -p relay-to-dataflow,legalize-ops,annotate-kernels,group-kernels | filecheck %s --check-prefix=GROUP
// RUN: tenloom-opt %s -p relay-to-dataflow,legalize-ops,annotate-kernels,group-kernels,merge-kernels --check-results | filecheck %s
// RUN: tenloom-opt %s -p relay-to-dataflow,legalize-ops,group-kernels,merge-kernels | filecheck %s --check-prefix=PLAIN

// KIND: tir.func private @matmul({{.*}}op_pattern = 4
// KIND: tir.func private @relu({{.*}}op_pattern = 0
// KIND: tir.func private @add({{.*}}op_pattern = 0
// KIND: tir.func private @transpose({{.*}}op_pattern = 2
// KIND: tir.func private @sum({{.*}}op_pattern = 3

// Kernels without an op_pattern stay apart.
// PLAIN-NOT: fused_

// The diamond joins the product. The transpose is no epilogue, and the sum takes no injective op.
// GROUP-LABEL: dataflow.func private @fused_matmul_relu_add(
// GROUP-SAME:    Primitive = 1
// GROUP-LABEL: dataflow.func @diamond(
// GROUP:         %[[Y:.*]] = relay.call @fused_matmul_relu_add(%x, %w)
// GROUP-NEXT:    %[[T:.*]] = dataflow.call_tir @transpose(%[[Y]])
// GROUP-NEXT:    dataflow.call_tir @sum(%[[T]])

// CHECK-NOT:   @add(
// CHECK-LABEL: tir.func private @fused_matmul_relu_add(
// CHECK-COUNT-2: tir.alloc
// CHECK-LABEL: dataflow.func @diamond(
// CHECK:         dataflow.call_tir @fused_matmul_relu_add(%x, %w)
relay.func @diamond(%x: tensor<4x8xf32>, %w: tensor<8x6xf32>) {
  %0 = relay.matmul(%x, %w)
  %1 = relay.nn.relu(%0)
  %2 = relay.add(%0, %1)
  %3 = relay.transpose(%2)
  %4 = relay.sum(%3, axis = 1)
  relay.return %4
}

// A value that leaves the function cannot become scratch.
// CHECK-LABEL: dataflow.func @escapes(
// CHECK:         dataflow.call_tir @matmul(%x, %w)
// CHECK-NEXT:    dataflow.call_tir @relu(
relay.func @escapes(%x: tensor<4x8xf32>, %w: tensor<8x6xf32>) {
  %0 = relay.matmul(%x, %w)
  %1 = relay.nn.relu(%0)
  %2 = relay.tuple(%0, %1)
  relay.return %2
}
