// RUN: tenloom-opt %s --split-input-file --verify-diagnostics --verify-roundtrip | filecheck %s

// Reductions, products and normalisations.
// First the syntax and the inferred type of each, and then what it refuses.

// CHECK-LABEL: @reductions
relay.func @reductions(%x: tensor<2x3xf32>, %b: tensor<2x3xi1>, %rows: !relay.tensor<[n, 3], f32>,
    %i: tensor<2x3xi32>) {
  // CHECK-NEXT: relay.sum(%x) : tensor<f32>
  %0 = relay.sum(%x)
  // CHECK-NEXT: relay.prod(%x, axis = [0]) : tensor<3xf32>
  %1 = relay.prod(%x, axis = [0])
  // CHECK-NEXT: relay.max(%x, axis = [-1], keepdims = true) : tensor<2x1xf32>
  %2 = relay.max(%x, axis = [-1], keepdims = true)
  // CHECK-NEXT: relay.min(%x, axis = [0], exclude = true) : tensor<2xf32>
  %3 = relay.min(%x, axis = [0], exclude = true)
  // CHECK-NEXT: relay.all(%b, axis = [1]) : tensor<2xi1>
  %4 = relay.all(%b, axis = [1])
  // CHECK-NEXT: relay.any(%b) : tensor<i1>
  %5 = relay.any(%b)
  // CHECK-NEXT: relay.mean(%rows, axis = [1]) : !relay.tensor<[n], f32>
  %6 = relay.mean(%rows, axis = [1])
  // CHECK-NEXT: relay.variance(%x, axis = [0], unbiased = true) : tensor<3xf32>
  %7 = relay.variance(%x, axis = [0], unbiased = true)
  // CHECK-NEXT: relay.logsumexp(%x, axis = [1]) : tensor<2xf32>
  %8 = relay.logsumexp(%x, axis = [1])
  // CHECK-NEXT: relay.argmax(%x, axis = [1]) : tensor<2xi32>
  %9 = relay.argmax(%x, axis = [1])
  // CHECK-NEXT: relay.argmin(%x, axis = [0], select_last_index = true, dtype = "int64") : tensor<3xi64>
  %10 = relay.argmin(%x, axis = [0], select_last_index = true, dtype = "int64")
  // CHECK-NEXT: relay.cumsum(%i, axis = 1, dtype = "int64", exclusive = true) : tensor<2x3xi64>
  %11 = relay.cumsum(%i, axis = 1, dtype = "int64", exclusive = true)
  // CHECK-NEXT: relay.cumprod(%x) : tensor<6xf32>
  %12 = relay.cumprod(%x)
  relay.return %12
}

// CHECK-LABEL: @products
relay.func @products(%xs: tensor<5x2x3xf32>, %w: tensor<4x3xf32>,
    %rows: !relay.tensor<[n, 3], f32>, %bytes: tensor<2x3xi8>, %ws: tensor<5x4x3xf32>,
    %y: tensor<3x4xf32>, %keep: tensor<2x4xi1>) {
  // CHECK-NEXT: relay.matmul(%xs, %w, transpose_b = true) : tensor<5x2x4xf32>
  %0 = relay.matmul(%xs, %w, transpose_b = true)
  // CHECK-NEXT: relay.nn.dense(%rows, %w, units = 4) : !relay.tensor<[n, 4], f32>
  %1 = relay.nn.dense(%rows, %w, units = 4)
  // CHECK-NEXT: relay.nn.matmul(%bytes, %bytes, out_dtype = "int32", transpose_a = true) : tensor<3x3xi32>
  %2 = relay.nn.matmul(%bytes, %bytes, out_dtype = "int32", transpose_a = true)
  // CHECK-NEXT: relay.nn.batch_matmul(%xs, %ws) : tensor<5x2x4xf32>
  %3 = relay.nn.batch_matmul(%xs, %ws)
  // CHECK-NEXT: relay.einsum(%xs, %y, equation = "bij,jk->kb") : tensor<4x5xf32>
  %4 = relay.einsum(%xs, %y, equation = "bij,jk->kb")
  // CHECK-NEXT: relay.nn.attention(%xs, %ws, %ws, %keep, scale = 0.5) : tensor<5x2x3xf32>
  %5 = relay.nn.attention(%xs, %ws, %ws, %keep, scale = 0.5)
  relay.return %5
}

// CHECK-LABEL: @packed
relay.func @packed(%wide: tensor<5x64xf32>, %words: tensor<4x2x2x16xui32>,
    %scales: tensor<2x4x16xf16>, %zero: tensor<ui8>, %at: tensor<4xi64>) {
  // CHECK-NEXT: relay.nn.packed_dense(%wide, %words, %scales, %zero, bits = 4, block_size = 16) : tensor<5x32xf32>
  %0 = relay.nn.packed_dense(%wide, %words, %scales, %zero, bits = 4, block_size = 16)
  // CHECK-NEXT: relay.packed_take(%at, %words, %scales, %zero, bits = 4, block_size = 16) : tensor<4x64xf32>
  %1 = relay.packed_take(%at, %words, %scales, %zero, bits = 4, block_size = 16)
  // CHECK-NEXT: relay.block_scale(%wide, block_size = 16) : tensor<5x4xf32>
  %2 = relay.block_scale(%wide, block_size = 16)
  relay.return %2
}

// CHECK-LABEL: @normalisations
relay.func @normalisations(%x: tensor<2x3xf32>, %row: tensor<3xf32>,
    %rows: !relay.tensor<[n, 3], f32>, %sound: tensor<1x4x9xf32>, %four: tensor<4xf32>,
    %image: tensor<1x4x9x9xf32>) {
  // CHECK-NEXT: relay.nn.batch_norm(%x, %row, %row, %row, %row, epsilon = 0.5) : tuple<tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>>
  %0 = relay.nn.batch_norm(%x, %row, %row, %row, %row, epsilon = 0.5)
  // CHECK-NEXT: relay.nn.layer_norm(%rows, %row, %row, center = false) : !relay.tensor<[n, 3], f32>
  %1 = relay.nn.layer_norm(%rows, %row, %row, center = false)
  // CHECK-NEXT: relay.nn.group_norm(%sound, %four, %four, num_groups = 2) : tensor<1x4x9xf32>
  %2 = relay.nn.group_norm(%sound, %four, %four, num_groups = 2)
  // CHECK-NEXT: relay.nn.instance_norm(%image, %four, %four) : tensor<1x4x9x9xf32>
  %3 = relay.nn.instance_norm(%image, %four, %four)
  // CHECK-NEXT: relay.nn.rms_norm(%x, %row) : tensor<2x3xf32>
  %4 = relay.nn.rms_norm(%x, %row)
  // CHECK-NEXT: relay.nn.lrn(%image, size = 3) : tensor<1x4x9x9xf32>
  %5 = relay.nn.lrn(%image, size = 3)
  relay.return %5
}

// -----
// expected-error @below {{axis 2 is out of range for rank 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.sum(%x, axis = 2) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.prod(%b) relay.return %0 }
// -----
// expected-error @below {{the axes [1, -1] name one axis twice}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.max(%x, axis = [1, -1]) relay.return %0 }
// -----
// expected-error @below {{axis -3 is out of range for rank 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.min(%x, axis = -3) relay.return %0 }
// -----
// expected-error @below {{the operand must hold bools}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.all(%x) relay.return %0 }
// -----
// expected-error @below {{the operand must hold bools}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.any(%i) relay.return %0 }
// -----
// expected-error @below {{'keepdims' must be bool, not 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.mean(%x, keepdims = 2) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.variance(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.logsumexp(%i) relay.return %0 }
// -----
// expected-error @below {{there is no element to choose (requires 0 >= 1)}}
relay.func @f(%empty: tensor<0x3xf32>) { %0 = relay.argmax(%empty, axis = 0) relay.return %0 }
// -----
// expected-error @below {{the result must hold integers}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.argmin(%x, dtype = "float32") relay.return %0 }
// -----
// expected-error @below {{axis 2 is out of range for rank 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.cumsum(%x, axis = 2) relay.return %0 }
// -----
// expected-error @below {{it has no attribute 'axes'}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.cumprod(%x, axes = 0) relay.return %0 }
// -----
// expected-error @below {{the reduction axes differ (requires 3 == 2)}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.matmul(%x, %x) relay.return %0 }
// -----
// expected-error @below {{the first operand must have rank 1 or more, not 0}}
relay.func @f(%s: tensor<f32>, %x: tensor<2x3xf32>) { %0 = relay.matmul(%s, %x) relay.return %0 }
// -----
// expected-error @below {{the reduction axes differ (requires 3 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) { %0 = relay.nn.dense(%x, %y) relay.return %0 }
// -----
// expected-error @below {{the second operand does not have 'units' units (requires 4 == 5)}}
relay.func @f(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) { %0 = relay.nn.matmul(%x, %y, units = 5) relay.return %0 }
// -----
// expected-error @below {{the first operand must have rank 3, not 2}}
relay.func @f(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) { %0 = relay.nn.batch_matmul(%x, %w) relay.return %0 }
// -----
// expected-error @below {{the result of 'ij,jk->iz' must name axes of the operands, each once}}
relay.func @f(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) { %0 = relay.einsum(%x, %y, equation = "ij,jk->iz") relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 2 == 3)}}
relay.func @f(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) { %0 = relay.einsum(%x, %y, equation = "ij,ik") relay.return %0 }
// -----
// expected-error @below {{queries and keys differ in length (requires 3 == 4)}}
relay.func @f(%xs: tensor<5x2x3xf32>, %ys: tensor<5x3x4xf32>) { %0 = relay.nn.attention(%xs, %ys, %ys) relay.return %0 }
// -----
// expected-error @below {{the reduction axes differ (requires 3 == 64)}}
relay.func @f(%x: tensor<2x3xf32>, %words: tensor<4x2x2x16xui32>, %scales: tensor<2x4x16xf16>, %zero: tensor<ui8>) { %0 = relay.nn.packed_dense(%x, %words, %scales, %zero, bits = 4, block_size = 16) relay.return %0 }
// -----
// expected-error @below {{it cannot take uint3 in blocks of 16}}
relay.func @f(%at: tensor<4xi64>, %words: tensor<4x2x2x16xui32>, %scales: tensor<2x4x16xf16>, %zero: tensor<ui8>) { %0 = relay.packed_take(%at, %words, %scales, %zero, bits = 3, block_size = 16) relay.return %0 }
// -----
// expected-error @below {{it cannot take float32 in blocks of 0}}
relay.func @f(%wide: tensor<5x64xf32>) { %0 = relay.block_scale(%wide, block_size = 0) relay.return %0 }
// -----
// expected-error @below {{the variance must have the shape (3) (requires 4 == 3)}}
relay.func @f(%x: tensor<2x3xf32>, %row: tensor<3xf32>, %four: tensor<4xf32>) { %0 = relay.nn.batch_norm(%x, %row, %row, %row, %four) relay.return %0 }
// -----
// expected-error @below {{the gamma must have the shape (3) (requires 4 == 3)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>, %row: tensor<3xf32>) { %0 = relay.nn.layer_norm(%x, %four, %row) relay.return %0 }
// -----
// expected-error @below {{'num_groups' does not divide the channels (requires 1 == 0)}}
relay.func @f(%sound: tensor<1x4x9xf32>, %four: tensor<4xf32>) { %0 = relay.nn.group_norm(%sound, %four, %four, num_groups = 3) relay.return %0 }
// -----
// expected-error @below {{the beta must have the shape (4) (requires 3 == 4)}}
relay.func @f(%image: tensor<1x4x9x9xf32>, %four: tensor<4xf32>, %row: tensor<3xf32>) { %0 = relay.nn.instance_norm(%image, %four, %row) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%i: tensor<2x3xi32>, %row: tensor<3xf32>) { %0 = relay.nn.rms_norm(%i, %row) relay.return %0 }
// -----
// expected-error @below {{the window is empty (requires 0 >= 1)}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.nn.lrn(%image, size = 0) relay.return %0 }
