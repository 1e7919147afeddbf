// RUN: tenloom-opt %s --split-input-file --verify-diagnostics --verify-roundtrip | filecheck %s

// Operators that make, move and pick elements.
// First the syntax and the inferred type of each, and then what it refuses.

// CHECK-LABEL: @views
relay.func @views(%rows: !relay.tensor<[n, 3], f32>, %x: tensor<2x3xf32>, %six: tensor<6xf32>,
    %xs: tensor<5x2x3xf32>, %unit: tensor<2x1x3xf32>) {
  // CHECK-NEXT: relay.reshape(%rows, newshape = [-1]) : !relay.tensor<[n * 3], f32>
  %0 = relay.reshape(%rows, newshape = [-1])
  // CHECK-NEXT: relay.reshape_like(%x, %six) : tensor<6xf32>
  %1 = relay.reshape_like(%x, %six)
  // CHECK-NEXT: relay.nn.batch_flatten(%xs) : tensor<5x6xf32>
  %2 = relay.nn.batch_flatten(%xs)
  // CHECK-NEXT: relay.squeeze(%unit) : tensor<2x3xf32>
  %3 = relay.squeeze(%unit)
  // CHECK-NEXT: relay.expand_dims(%x, axis = -1, num_newaxis = 2) : tensor<2x3x1x1xf32>
  %4 = relay.expand_dims(%x, axis = -1, num_newaxis = 2)
  // CHECK-NEXT: relay.copy(%x) : tensor<2x3xf32>
  %5 = relay.copy(%x)
  relay.return %5
}

// CHECK-LABEL: @movement
relay.func @movement(%xs: tensor<5x2x3xf32>, %image: tensor<1x4x9x9xf32>, %x: tensor<2x3xf32>,
    %rows: !relay.tensor<[n, 3], f32>, %col: !relay.tensor<[n, 1], f32>, %row: tensor<3xf32>,
    %i: tensor<2x3xi32>) {
  // CHECK-NEXT: relay.transpose(%xs, axes = [1, 2, 0]) : tensor<2x3x5xf32>
  %0 = relay.transpose(%xs, axes = [1, 2, 0])
  // CHECK-NEXT: relay.layout_transform(%image, src_layout = "NCHW", dst_layout = "NHWC") : tensor<1x9x9x4xf32>
  %1 = relay.layout_transform(%image, src_layout = "NCHW", dst_layout = "NHWC")
  // CHECK-NEXT: relay.reverse(%x, axis = 1) : tensor<2x3xf32>
  %2 = relay.reverse(%x, axis = 1)
  // CHECK-NEXT: relay.concatenate(%rows, %x) : !relay.tensor<[n + 2, 3], f32>
  %3 = relay.concatenate(%rows, %x)
  // CHECK-NEXT: relay.stack(%x, %x, %x, %x, axis = 1) : tensor<2x4x3xf32>
  %4 = relay.stack(%x, %x, %x, %x, axis = 1)
  // CHECK-NEXT: relay.tile(%x, reps = [2, 1, 2]) : tensor<2x2x6xf32>
  %5 = relay.tile(%x, reps = [2, 1, 2])
  // CHECK-NEXT: relay.repeat(%x, repeats = 2, axis = 0) : tensor<4x3xf32>
  %6 = relay.repeat(%x, repeats = 2, axis = 0)
  // CHECK-NEXT: relay.broadcast_to(%col, shape = [2, n, 4]) : !relay.tensor<[2, n, 4], f32>
  %7 = relay.broadcast_to(%col, shape = [2, n, 4])
  // CHECK-NEXT: relay.broadcast_to_like(%row, %i) : tensor<2x3xf32>
  %8 = relay.broadcast_to_like(%row, %i)
  relay.return %8
}

// CHECK-LABEL: @slicing
relay.func @slicing(%five: tensor<5xf32>, %row: tensor<3xf32>, %x: tensor<2x3xf32>,
    %s: tensor<f32>) {
  // CHECK-NEXT: relay.strided_slice(%five, begin = [-1], end = [0], strides = [-2]) : tensor<2xf32>
  %0 = relay.strided_slice(%five, begin = [-1], end = [0], strides = [-2])
  // CHECK-NEXT: relay.slice(%five, starts = [1], sizes = [3]) : tensor<3xf32>
  %1 = relay.slice(%five, starts = [1], sizes = [3])
  // CHECK-NEXT: relay.overwrite(%five, %row, start = 2) : tensor<5xf32>
  %2 = relay.overwrite(%five, %row, start = 2)
  // CHECK-NEXT: relay.split(%five, indices_or_sections = [2]) : tuple<tensor<2xf32>, tensor<3xf32>>
  %3 = relay.split(%five, indices_or_sections = [2])
  // CHECK-NEXT{LITERAL}: relay.nn.pad(%x, %s, pad_width = [[1, 0], [2, -1]]) : tensor<3x4xf32>
  %4 = relay.nn.pad(%x, %s, pad_width = [[1, 0], [2, -1]])
  // CHECK-NEXT: relay.trilu(%x, k = 1, upper = false) : tensor<2x3xf32>
  %5 = relay.trilu(%x, k = 1, upper = false)
  relay.return %5
}

// CHECK-LABEL: @creation
relay.func @creation(%s: tensor<f32>, %i: tensor<2x3xi32>, %rows: !relay.tensor<[n, 3], f32>,
    %at: tensor<4xi64>) {
  // CHECK-NEXT: relay.full(%s, shape = [2, 3], dtype = "int8") : tensor<2x3xi8>
  %0 = relay.full(%s, shape = [2, 3], dtype = "int8")
  // CHECK-NEXT: relay.full_like(%i, %s) : tensor<2x3xi32>
  %1 = relay.full_like(%i, %s)
  // CHECK-NEXT: relay.zeros(shape = [2], dtype = "bool") : tensor<2xi1>
  %2 = relay.zeros(shape = [2], dtype = "bool")
  // CHECK-NEXT: relay.ones(shape = [n, 2]) : !relay.tensor<[n, 2], f32>
  %3 = relay.ones(shape = [n, 2])
  // CHECK-NEXT: relay.zeros_like(%rows) : !relay.tensor<[n, 3], f32>
  %4 = relay.zeros_like(%rows)
  // CHECK-NEXT: relay.ones_like(%i) : tensor<2x3xi32>
  %5 = relay.ones_like(%i)
  // CHECK-NEXT: relay.arange(start = 1, stop = 8, step = 3, dtype = "int32") : tensor<3xi32>
  %6 = relay.arange(start = 1, stop = 8, step = 3, dtype = "int32")
  // CHECK-NEXT: relay.sizes(values = [n, 4]) : tensor<2xi64>
  %7 = relay.sizes(values = [n, 4])
  // CHECK-NEXT: relay.shape_of(%rows, dtype = "int64") : tensor<2xi64>
  %8 = relay.shape_of(%rows, dtype = "int64")
  // CHECK-NEXT: relay.one_hot(%at, %s, %s, depth = 7, axis = 0) : tensor<7x4xf32>
  %9 = relay.one_hot(%at, %s, %s, depth = 7, axis = 0)
  relay.return %9
}

// CHECK-LABEL: @indexing
relay.func @indexing(%x: tensor<2x3xf32>, %at: tensor<4xi64>, %pairs: tensor<2x5xi64>,
    %xs: tensor<5x2x3xf32>, %five: tensor<5xf32>, %four: tensor<4xf32>, %boxes: tensor<1x8x4xf32>,
    %scores: tensor<1x2x8xf32>, %s: tensor<f32>) {
  // CHECK-NEXT: relay.take(%x, %at, axis = 1, mode = "wrap") : tensor<2x4xf32>
  %0 = relay.take(%x, %at, axis = 1, mode = "wrap")
  // CHECK-NEXT: relay.gather(%x, %pairs, axis = 1) : tensor<2x5xf32>
  %1 = relay.gather(%x, %pairs, axis = 1)
  // CHECK-NEXT: relay.gather_nd(%xs, %pairs) : tensor<5x3xf32>
  %2 = relay.gather_nd(%xs, %pairs)
  // CHECK-NEXT: relay.scatter_elements(%five, %at, %four, reduction = "add") : tensor<5xf32>
  %3 = relay.scatter_elements(%five, %at, %four, reduction = "add")
  // CHECK-NEXT: relay.scatter_nd(%x, %pairs, %five) : tensor<2x3xf32>
  %4 = relay.scatter_nd(%x, %pairs, %five)
  // CHECK-NEXT: relay.sort(%x, axis = 0, is_ascend = false) : tensor<2x3xf32>
  %5 = relay.sort(%x, axis = 0, is_ascend = false)
  // CHECK-NEXT: relay.argsort(%x) : tensor<2x3xi32>
  %6 = relay.argsort(%x)
  // CHECK-NEXT: relay.topk(%x, k = 2) : tuple<tensor<2x2xf32>, tensor<2x2xi32>>
  %7 = relay.topk(%x, k = 2)
  // CHECK-NEXT: relay.select_boxes(%boxes, %scores, %s, k = 3) : tensor<1x2x3xi64>
  %8 = relay.select_boxes(%boxes, %scores, %s, k = 3)
  relay.return %8
}

// -----
// expected-error @below {{the numbers of elements differ (requires 4 == 6)}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.reshape(%x, newshape = [4, -1]) relay.return %0 }
// -----
// expected-error @below {{the numbers of elements differ (requires 6 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.reshape_like(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the data must have rank 1 or more, not 0}}
relay.func @f(%s: tensor<f32>) { %0 = relay.nn.batch_flatten(%s) relay.return %0 }
// -----
// expected-error @below {{axis 0 cannot be removed (requires 2 == 1)}}
relay.func @f(%unit: tensor<2x1x3xf32>) { %0 = relay.squeeze(%unit, axis = 0) relay.return %0 }
// -----
// expected-error @below {{axis 3 is out of range for rank 3}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.expand_dims(%x, axis = 3) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (data), but is given 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.copy(%x, %x) relay.return %0 }
// -----
// expected-error @below {{the axes [1, -1] name one axis twice}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.transpose(%x, axes = [1, -1]) relay.return %0 }
// -----
// expected-error @below {{the layouts 'NCHW' and 'NHW' must name the same axes, once}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.layout_transform(%image, src_layout = "NCHW", dst_layout = "NHW") relay.return %0 }
// -----
// expected-error @below {{the attribute 'axis' is missing}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.reverse(%x) relay.return %0 }
// -----
// expected-error @below {{the operand must have the shape (3, 3) (requires 4 == 3)}}
relay.func @f(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) { %0 = relay.concatenate(%x, %y) relay.return %0 }
// -----
// expected-error @below {{the operand must have the shape (2, 3) (requires 4 == 2)}}
relay.func @f(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) { %0 = relay.stack(%x, %w) relay.return %0 }
// -----
// expected-error @below {{a number of repeats is negative (requires -1 >= 0)}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.tile(%x, reps = [-1]) relay.return %0 }
// -----
// expected-error @below {{axis 2 is out of range for rank 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.repeat(%x, repeats = 2, axis = 2) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast: the rank cannot fall from 2 to 1}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.broadcast_to(%x, shape = [3]) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 4 == 3)}}
relay.func @f(%four: tensor<4xf32>, %x: tensor<2x3xf32>) { %0 = relay.broadcast_to_like(%four, %x) relay.return %0 }
// -----
// expected-error @below {{a stride is zero}}
relay.func @f(%five: tensor<5xf32>) { %0 = relay.strided_slice(%five, begin = [0], end = [4], strides = [0]) relay.return %0 }
// -----
// expected-error @below {{the slice leaves axis 0 (requires -1 >= 0)}}
relay.func @f(%five: tensor<5xf32>) { %0 = relay.slice(%five, starts = [3], sizes = [3]) relay.return %0 }
// -----
// expected-error @below {{the part does not fit (requires 6 <= 5)}}
relay.func @f(%five: tensor<5xf32>, %row: tensor<3xf32>) { %0 = relay.overwrite(%five, %row, start = 3) relay.return %0 }
// -----
// expected-error @below {{the sections cannot be equal (requires 4 == 5)}}
relay.func @f(%five: tensor<5xf32>) { %0 = relay.split(%five, indices_or_sections = 2) relay.return %0 }
// -----
// expected-error @below {{'pad_mode' must be 'constant' or 'edge' or 'reflect' or 'wrap', not 'mirror'}}
relay.func @f(%five: tensor<5xf32>) { %0 = relay.nn.pad(%five, pad_width = [[1, 1]], pad_mode = "mirror") relay.return %0 }
// -----
// expected-error @below {{'pad_width' must have a pair for each of 2 axes}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.nn.pad(%x, pad_width = [[1, 1]]) relay.return %0 }
// -----
// expected-error @below {{the data must have rank 2 or more, not 1}}
relay.func @f(%row: tensor<3xf32>) { %0 = relay.trilu(%row) relay.return %0 }
// -----
// expected-error @below {{the fill value must have rank 0, not 1}}
relay.func @f(%row: tensor<3xf32>) { %0 = relay.full(%row, shape = [3]) relay.return %0 }
// -----
// expected-error @below {{the fill value must have rank 0, not 1}}
relay.func @f(%x: tensor<2x3xf32>, %row: tensor<3xf32>) { %0 = relay.full_like(%x, %row) relay.return %0 }
// -----
// expected-error @below {{-1 is not the size of a dimension}}
relay.func @f() { %0 = relay.zeros(shape = [-1]) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (), but is given 1}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.ones(%x, shape = [2]) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (data), but is given 0}}
relay.func @f() { %0 = relay.zeros_like() relay.return %0 }
// -----
// expected-error @below {{it has no attribute 'dtype'}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.ones_like(%x, dtype = "int8") relay.return %0 }
// -----
// expected-error @below {{the step is zero (requires 0 != 0)}}
relay.func @f() { %0 = relay.arange(start = 0, stop = 4, step = 0) relay.return %0 }
// -----
// expected-error @below {{expected an integer or a symbol}}
relay.func @f() { %0 = relay.sizes(values = [1.5]) relay.return %0 }
// -----
// expected-error @below {{unsupported dtype '64'}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.shape_of(%x, dtype = 64) relay.return %0 }
// -----
// expected-error @below {{the indices must hold integers}}
relay.func @f(%four: tensor<4xf32>, %s: tensor<f32>) { %0 = relay.one_hot(%four, %s, %s, depth = 7) relay.return %0 }
// -----
// expected-error @below {{the indices must hold integers}}
relay.func @f(%five: tensor<5xf32>) { %0 = relay.take(%five, %five) relay.return %0 }
// -----
// expected-error @below {{the indices must have rank 2, not 1}}
relay.func @f(%x: tensor<2x3xf32>, %at: tensor<4xi64>) { %0 = relay.gather(%x, %at, axis = 1) relay.return %0 }
// -----
// expected-error @below {{the first axis of the indices must have a fixed size from 1 to 1}}
relay.func @f(%five: tensor<5xf32>, %pairs: tensor<2x5xi64>) { %0 = relay.gather_nd(%five, %pairs) relay.return %0 }
// -----
// expected-error @below {{the updates must have the shape (4) (requires 3 == 4)}}
relay.func @f(%five: tensor<5xf32>, %at: tensor<4xi64>, %row: tensor<3xf32>) { %0 = relay.scatter_elements(%five, %at, %row) relay.return %0 }
// -----
// expected-error @below {{the updates must have the shape (5) (requires 4 == 5)}}
relay.func @f(%x: tensor<2x3xf32>, %pairs: tensor<2x5xi64>, %four: tensor<4xf32>) { %0 = relay.scatter_nd(%x, %pairs, %four) relay.return %0 }
// -----
// expected-error @below {{axis -1 is out of range for rank 0}}
relay.func @f(%s: tensor<f32>) { %0 = relay.sort(%s) relay.return %0 }
// -----
// expected-error @below {{axis 2 is out of range for rank 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.argsort(%x, axis = 2) relay.return %0 }
// -----
// expected-error @below {{the axis has fewer than 'k' elements (requires 4 <= 3)}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.topk(%x, k = 4) relay.return %0 }
// -----
// expected-error @below {{the boxes must have the shape (1, 8, 4) (requires 2 == 8)}}
relay.func @f(%scores: tensor<1x2x8xf32>, %s: tensor<f32>) { %0 = relay.select_boxes(%scores, %scores, %s, k = 3) relay.return %0 }
