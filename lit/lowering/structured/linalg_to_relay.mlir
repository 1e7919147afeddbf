// RUN: tenloom-opt %s -p linalg-to-relay --split-input-file --verify-roundtrip 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t

// A sum that starts from zero is the product alone, and an unknown size gets a name.
// CHECK:      relay.func @product(%a: !relay.tensor<[any0, 3], f32>, %b: tensor<2x3xf32>)
// CHECK-NEXT:   %[[P:.*]] = relay.matmul(%a, %b, transpose_b = true) : !relay.tensor<[any0, 2], f32>
// CHECK-NEXT:   relay.return %[[P]]
func.func @product(%a: tensor<?x3xf32>, %b: tensor<2x3xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %c0 : tensor<?x3xf32>
  %empty = tensor.empty(%rows) : tensor<?x2xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %r = linalg.matmul
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%a, %b : tensor<?x3xf32>, tensor<2x3xf32>) outs(%start : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %r : tensor<?x2xf32>
}

// -----

// What the output held is added to a convolution.
// CHECK:      %[[C:.*]] = relay.nn.conv1d(%x, %w, strides = [2], data_layout = "NWC", kernel_layout = "WIO")
// CHECK-NEXT: relay.add(%[[C]], %bias)
func.func @conv(%x: tensor<1x9x2xf32>, %w: tensor<3x2x4xf32>, %bias: tensor<1x4x4xf32>) -> tensor<1x4x4xf32> {
  %r = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>}
      ins(%x, %w : tensor<1x9x2xf32>, tensor<3x2x4xf32>) outs(%bias : tensor<1x4x4xf32>) -> tensor<1x4x4xf32>
  return %r : tensor<1x4x4xf32>
}

// -----

// No operator subtracts in order, so this is a kernel, and its loop stays inside the block.
// CHECK:      tir.func private @reduce
// CHECK:        tir.block "reduce"(vi0: spatial 2 = i0) {
// CHECK-NEXT:     tir.for i1 to 3 {
// CHECK:      dataflow.call_tir updating @reduce(%x, %start)
func.func @ordered(%x: tensor<2x3xf32>, %start: tensor<2xf32>) -> tensor<2xf32> {
  %r = linalg.reduce { arith.subf } ins(%x : tensor<2x3xf32>) outs(%start : tensor<2xf32>) dimensions = [1]
  return %r : tensor<2xf32>
}

// -----

// CHECK: func.func @unchanged
// CHECK-NEXT: tensor.insert
func.func @unchanged(%x: tensor<2xf32>, %v: f32, %i: index) -> tensor<2xf32> {
  // REMARK: linalg_to_relay.mlir:[[# @LINE + 1]]:8: remark: @unchanged runs without fusion: it uses tensor.insert
  %r = tensor.insert %v into %x[%i] : tensor<2xf32>
  return %r : tensor<2xf32>
}
