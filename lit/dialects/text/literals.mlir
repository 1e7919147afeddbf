// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s
// RUN: %if mlir-opt %{ tenloom-opt %s --print-op-generic | mlir-opt-22 | tenloom-opt | filecheck %s %}

// CHECK-LABEL: @literals
func.func @literals() attributes {note = "café 猫"} {
  // CHECK-SAME: "caf\C3\A9 \E7\8C\AB"
  // CHECK: dense<"0x000080FF0000807F0000803F"> : tensor<3xf32>
  %0 = arith.constant dense<[0xFF800000, 0x7F800000, 1.0]> : tensor<3xf32>
  // CHECK: dense<"0x000000000000F0FF"> : tensor<4xf64>
  %1 = arith.constant dense<0xFFF0000000000000> : tensor<4xf64>
  // CHECK: dense<[0.000000e+00, -0.000000e+00]> : tensor<2xf32>
  %2 = arith.constant dense<[0.0, -0.0]> : tensor<2xf32>
  // CHECK: dense<0x4B800002> : tensor<2xf32>
  %3 = arith.constant dense<16777220.0> : tensor<2xf32>
  // CHECK: dense_resource<w> : tensor<2xi16>
  %4 = arith.constant dense_resource<w> : tensor<2xi16>
  func.return
}

// CHECK: w: "0x4000000001000200"
{-# dialect_resources: { builtin: { w: "0x0200000001000200" } } #-}
