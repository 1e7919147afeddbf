// RUN: tenloom-opt %s --split-input-file --verify-diagnostics --verify-roundtrip | filecheck %s

// Operators on each element, with broadcasting.
// First the syntax and the inferred type of each, and then what it refuses.

// CHECK-LABEL: @floats
relay.func @floats(%x: tensor<2x3xf32>) {
  // CHECK-NEXT: relay.rsqrt(%x) : tensor<2x3xf32>
  %0 = relay.rsqrt(%x)
  // CHECK-NEXT: relay.erf(%x) : tensor<2x3xf32>
  %1 = relay.erf(%x)
  // CHECK-NEXT: relay.sigmoid(%x) : tensor<2x3xf32>
  %2 = relay.sigmoid(%x)
  // CHECK-NEXT: relay.exp(%x) : tensor<2x3xf32>
  %3 = relay.exp(%x)
  // CHECK-NEXT: relay.expm1(%x) : tensor<2x3xf32>
  %4 = relay.expm1(%x)
  // CHECK-NEXT: relay.log(%x) : tensor<2x3xf32>
  %5 = relay.log(%x)
  // CHECK-NEXT: relay.log1p(%x) : tensor<2x3xf32>
  %6 = relay.log1p(%x)
  // CHECK-NEXT: relay.log2(%x) : tensor<2x3xf32>
  %7 = relay.log2(%x)
  // CHECK-NEXT: relay.log10(%x) : tensor<2x3xf32>
  %8 = relay.log10(%x)
  // CHECK-NEXT: relay.sqrt(%x) : tensor<2x3xf32>
  %9 = relay.sqrt(%x)
  // CHECK-NEXT: relay.sin(%x) : tensor<2x3xf32>
  %10 = relay.sin(%x)
  // CHECK-NEXT: relay.cos(%x) : tensor<2x3xf32>
  %11 = relay.cos(%x)
  // CHECK-NEXT: relay.tan(%x) : tensor<2x3xf32>
  %12 = relay.tan(%x)
  // CHECK-NEXT: relay.sinh(%x) : tensor<2x3xf32>
  %13 = relay.sinh(%x)
  // CHECK-NEXT: relay.cosh(%x) : tensor<2x3xf32>
  %14 = relay.cosh(%x)
  // CHECK-NEXT: relay.tanh(%x) : tensor<2x3xf32>
  %15 = relay.tanh(%x)
  // CHECK-NEXT: relay.asin(%x) : tensor<2x3xf32>
  %16 = relay.asin(%x)
  // CHECK-NEXT: relay.acos(%x) : tensor<2x3xf32>
  %17 = relay.acos(%x)
  // CHECK-NEXT: relay.atan(%x) : tensor<2x3xf32>
  %18 = relay.atan(%x)
  // CHECK-NEXT: relay.asinh(%x) : tensor<2x3xf32>
  %19 = relay.asinh(%x)
  // CHECK-NEXT: relay.acosh(%x) : tensor<2x3xf32>
  %20 = relay.acosh(%x)
  // CHECK-NEXT: relay.atanh(%x) : tensor<2x3xf32>
  %21 = relay.atanh(%x)
  // CHECK-NEXT: relay.isnan(%x) : tensor<2x3xi1>
  %22 = relay.isnan(%x)
  // CHECK-NEXT: relay.isinf(%x) : tensor<2x3xi1>
  %23 = relay.isinf(%x)
  // CHECK-NEXT: relay.isfinite(%x) : tensor<2x3xi1>
  %24 = relay.isfinite(%x)
  relay.return %24
}

// CHECK-LABEL: @numbers
relay.func @numbers(%i: tensor<2x3xi32>) {
  // CHECK-NEXT: relay.negative(%i) : tensor<2x3xi32>
  %0 = relay.negative(%i)
  // CHECK-NEXT: relay.abs(%i) : tensor<2x3xi32>
  %1 = relay.abs(%i)
  // CHECK-NEXT: relay.sign(%i) : tensor<2x3xi32>
  %2 = relay.sign(%i)
  // CHECK-NEXT: relay.floor(%i) : tensor<2x3xi32>
  %3 = relay.floor(%i)
  // CHECK-NEXT: relay.ceil(%i) : tensor<2x3xi32>
  %4 = relay.ceil(%i)
  // CHECK-NEXT: relay.trunc(%i) : tensor<2x3xi32>
  %5 = relay.trunc(%i)
  // CHECK-NEXT: relay.round(%i) : tensor<2x3xi32>
  %6 = relay.round(%i)
  // CHECK-NEXT: relay.nn.relu(%i) : tensor<2x3xi32>
  %7 = relay.nn.relu(%i)
  relay.return %7
}

// CHECK-LABEL: @activations
relay.func @activations(%x: tensor<2x3xf32>, %row: tensor<3xf32>,
    %rows: !relay.tensor<[n, 3], f32>) {
  // CHECK-NEXT: relay.nn.leaky_relu(%x, alpha = 0.5) : tensor<2x3xf32>
  %0 = relay.nn.leaky_relu(%x, alpha = 0.5)
  // CHECK-NEXT: relay.nn.gelu(%x, approximate = "tanh") : tensor<2x3xf32>
  %1 = relay.nn.gelu(%x, approximate = "tanh")
  // CHECK-NEXT: relay.clip(%x, a_min = -1.5, a_max = inf) : tensor<2x3xf32>
  %2 = relay.clip(%x, a_min = -1.5, a_max = inf)
  // CHECK-NEXT: relay.nn.prelu(%x, %row) : tensor<2x3xf32>
  %3 = relay.nn.prelu(%x, %row)
  // CHECK-NEXT: relay.nn.bias_add(%rows, %row, axis = -1) : !relay.tensor<[n, 3], f32>
  %4 = relay.nn.bias_add(%rows, %row, axis = -1)
  // CHECK-NEXT: relay.nn.softmax(%x, axis = 0) : tensor<2x3xf32>
  %5 = relay.nn.softmax(%x, axis = 0)
  // CHECK-NEXT: relay.nn.log_softmax(%rows) : !relay.tensor<[n, 3], f32>
  %6 = relay.nn.log_softmax(%rows)
  relay.return %6
}

// CHECK-LABEL: @arithmetic
relay.func @arithmetic(%col: !relay.tensor<[n, 1], f32>, %row: tensor<3xf32>) {
  // CHECK-NEXT: relay.add(%col, %row) : !relay.tensor<[n, 3], f32>
  %0 = relay.add(%col, %row)
  // CHECK-NEXT: relay.subtract(%col, %row) : !relay.tensor<[n, 3], f32>
  %1 = relay.subtract(%col, %row)
  // CHECK-NEXT: relay.multiply(%col, %row) : !relay.tensor<[n, 3], f32>
  %2 = relay.multiply(%col, %row)
  // CHECK-NEXT: relay.divide(%col, %row) : !relay.tensor<[n, 3], f32>
  %3 = relay.divide(%col, %row)
  // CHECK-NEXT: relay.floor_divide(%col, %row) : !relay.tensor<[n, 3], f32>
  %4 = relay.floor_divide(%col, %row)
  // CHECK-NEXT: relay.trunc_divide(%col, %row) : !relay.tensor<[n, 3], f32>
  %5 = relay.trunc_divide(%col, %row)
  // CHECK-NEXT: relay.mod(%col, %row) : !relay.tensor<[n, 3], f32>
  %6 = relay.mod(%col, %row)
  // CHECK-NEXT: relay.floor_mod(%col, %row) : !relay.tensor<[n, 3], f32>
  %7 = relay.floor_mod(%col, %row)
  // CHECK-NEXT: relay.power(%col, %row) : !relay.tensor<[n, 3], f32>
  %8 = relay.power(%col, %row)
  // CHECK-NEXT: relay.maximum(%col, %row) : !relay.tensor<[n, 3], f32>
  %9 = relay.maximum(%col, %row)
  // CHECK-NEXT: relay.minimum(%col, %row) : !relay.tensor<[n, 3], f32>
  %10 = relay.minimum(%col, %row)
  relay.return %10
}

// CHECK-LABEL: @logic
relay.func @logic(%col: !relay.tensor<[n, 1], f32>, %row: tensor<3xf32>, %b: tensor<2x3xi1>,
    %i: tensor<2x3xi32>, %s: tensor<f32>) {
  // CHECK-NEXT: relay.equal(%col, %row) : !relay.tensor<[n, 3], i1>
  %0 = relay.equal(%col, %row)
  // CHECK-NEXT: relay.not_equal(%col, %row) : !relay.tensor<[n, 3], i1>
  %1 = relay.not_equal(%col, %row)
  // CHECK-NEXT: relay.less(%col, %row) : !relay.tensor<[n, 3], i1>
  %2 = relay.less(%col, %row)
  // CHECK-NEXT: relay.less_equal(%col, %row) : !relay.tensor<[n, 3], i1>
  %3 = relay.less_equal(%col, %row)
  // CHECK-NEXT: relay.greater(%col, %row) : !relay.tensor<[n, 3], i1>
  %4 = relay.greater(%col, %row)
  // CHECK-NEXT: relay.greater_equal(%col, %row) : !relay.tensor<[n, 3], i1>
  %5 = relay.greater_equal(%col, %row)
  // CHECK-NEXT: relay.logical_and(%b, %b) : tensor<2x3xi1>
  %6 = relay.logical_and(%b, %b)
  // CHECK-NEXT: relay.logical_or(%b, %b) : tensor<2x3xi1>
  %7 = relay.logical_or(%b, %b)
  // CHECK-NEXT: relay.logical_xor(%b, %b) : tensor<2x3xi1>
  %8 = relay.logical_xor(%b, %b)
  // CHECK-NEXT: relay.bitwise_and(%i, %i) : tensor<2x3xi32>
  %9 = relay.bitwise_and(%i, %i)
  // CHECK-NEXT: relay.bitwise_or(%i, %i) : tensor<2x3xi32>
  %10 = relay.bitwise_or(%i, %i)
  // CHECK-NEXT: relay.bitwise_xor(%i, %i) : tensor<2x3xi32>
  %11 = relay.bitwise_xor(%i, %i)
  // CHECK-NEXT: relay.logical_not(%b) : tensor<2x3xi1>
  %12 = relay.logical_not(%b)
  // CHECK-NEXT: relay.bitwise_not(%i) : tensor<2x3xi32>
  %13 = relay.bitwise_not(%i)
  // CHECK-NEXT: relay.left_shift(%i, %i) : tensor<2x3xi32>
  %14 = relay.left_shift(%i, %i)
  // CHECK-NEXT: relay.right_shift(%i, %i) : tensor<2x3xi32>
  %15 = relay.right_shift(%i, %i)
  // CHECK-NEXT: relay.where(%b, %row, %s) : tensor<2x3xf32>
  %16 = relay.where(%b, %row, %s)
  relay.return %16
}

// CHECK-LABEL: @casts
relay.func @casts(%x: tensor<2x3xf32>, %row: tensor<3xf32>, %i: tensor<2x3xi32>, %s: tensor<f32>,
    %byte: tensor<i8>, %bytes: tensor<2x3xi8>) {
  // CHECK-NEXT: relay.cast(%x, dtype = "uint8") : tensor<2x3xui8>
  %0 = relay.cast(%x, dtype = "uint8")
  // CHECK-NEXT: relay.cast_like(%row, %i) : tensor<3xi32>
  %1 = relay.cast_like(%row, %i)
  // CHECK-NEXT: relay.reinterpret(%x, dtype = "int32") : tensor<2x3xi32>
  %2 = relay.reinterpret(%x, dtype = "int32")
  // CHECK-NEXT: relay.quantize(%x, %s, %byte) : tensor<2x3xi8>
  %3 = relay.quantize(%x, %s, %byte)
  // CHECK-NEXT: relay.dequantize(%bytes, %row, %byte) : tensor<2x3xf32>
  %4 = relay.dequantize(%bytes, %row, %byte)
  relay.return %4
}

// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.rsqrt(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.erf(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.sigmoid(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.exp(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.expm1(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.log(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.log1p(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.log2(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.log10(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.sqrt(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.sin(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.cos(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.tan(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.sinh(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.cosh(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.tanh(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.asin(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.acos(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.atan(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.asinh(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.acosh(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.atanh(%i) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (data), but is given 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.isnan(%x, %x) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (data), but is given 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.isinf(%x, %x) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (data), but is given 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.isfinite(%x, %x) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.negative(%b) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.abs(%b) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.sign(%b) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.floor(%b) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.ceil(%b) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.trunc(%b) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.round(%b) relay.return %0 }
// -----
// expected-error @below {{the operand must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.nn.relu(%b) relay.return %0 }
// -----
// expected-error @below {{'alpha' must be float, not 'small'}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.nn.leaky_relu(%x, alpha = "small") relay.return %0 }
// -----
// expected-error @below {{'approximate' must be 'none' or 'tanh', not 'fast'}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.nn.gelu(%x, approximate = "fast") relay.return %0 }
// -----
// expected-error @below {{the attribute 'a_max' is missing}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.clip(%x, a_min = 0) relay.return %0 }
// -----
// expected-error @below {{the slopes must have the shape (3) (requires 4 == 3)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.nn.prelu(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the bias must have the shape (2) (requires 3 == 2)}}
relay.func @f(%x: tensor<2x3xf32>, %row: tensor<3xf32>) { %0 = relay.nn.bias_add(%x, %row, axis = 0) relay.return %0 }
// -----
// expected-error @below {{axis 2 is out of range for rank 2}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.nn.softmax(%x, axis = 2) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.nn.log_softmax(%i) relay.return %0 }
// -----
// expected-error @below {{cannot apply add to Tensor[(2, 3), float32] and Tensor[(4), float32]: the shapes do not broadcast (requires 3 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.add(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the operands must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.subtract(%b, %b) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%x: tensor<2x3xf32>, %i: tensor<2x3xi32>) { %0 = relay.multiply(%x, %i) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 3 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.divide(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the operands must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.floor_divide(%b, %b) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%x: tensor<2x3xf32>, %i: tensor<2x3xi32>) { %0 = relay.trunc_divide(%x, %i) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 3 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.mod(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the operands must hold numbers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.floor_mod(%b, %b) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%x: tensor<2x3xf32>, %i: tensor<2x3xi32>) { %0 = relay.power(%x, %i) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (lhs, rhs), but is given 1}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.maximum(%x) relay.return %0 }
// -----
// expected-error @below {{it takes the operands (lhs, rhs), but is given 1}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.minimum(%x) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%x: tensor<2x3xf32>, %i: tensor<2x3xi32>) { %0 = relay.equal(%x, %i) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 3 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.not_equal(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%x: tensor<2x3xf32>, %i: tensor<2x3xi32>) { %0 = relay.less(%x, %i) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 3 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.less_equal(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%x: tensor<2x3xf32>, %i: tensor<2x3xi32>) { %0 = relay.greater(%x, %i) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 3 == 4)}}
relay.func @f(%x: tensor<2x3xf32>, %four: tensor<4xf32>) { %0 = relay.greater_equal(%x, %four) relay.return %0 }
// -----
// expected-error @below {{the operands must hold bools}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.logical_and(%i, %i) relay.return %0 }
// -----
// expected-error @below {{the operands must hold bools}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.logical_or(%i, %i) relay.return %0 }
// -----
// expected-error @below {{the operands must hold bools}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.logical_xor(%i, %i) relay.return %0 }
// -----
// expected-error @below {{the operands must hold integers or bools}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.bitwise_and(%x, %x) relay.return %0 }
// -----
// expected-error @below {{the operands must hold integers or bools}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.bitwise_or(%x, %x) relay.return %0 }
// -----
// expected-error @below {{the operands must hold integers or bools}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.bitwise_xor(%x, %x) relay.return %0 }
// -----
// expected-error @below {{the operand must hold bools}}
relay.func @f(%i: tensor<2x3xi32>) { %0 = relay.logical_not(%i) relay.return %0 }
// -----
// expected-error @below {{the operand must hold integers or bools}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.bitwise_not(%x) relay.return %0 }
// -----
// expected-error @below {{the operands must hold integers}}
relay.func @f(%b: tensor<2x3xi1>) { %0 = relay.left_shift(%b, %b) relay.return %0 }
// -----
// expected-error @below {{the operands must hold integers}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.right_shift(%x, %x) relay.return %0 }
// -----
// expected-error @below {{the dtypes differ}}
relay.func @f(%b: tensor<2x3xi1>, %x: tensor<2x3xf32>, %i: tensor<2x3xi32>) { %0 = relay.where(%b, %x, %i) relay.return %0 }
// -----
// expected-error @below {{unsupported dtype 'float24'}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.cast(%x, dtype = "float24") relay.return %0 }
// -----
// expected-error @below {{it takes the operands (data, dtype_like), but is given 1}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.cast_like(%x) relay.return %0 }
// -----
// expected-error @below {{float32 and int8 are not numbers of one width}}
relay.func @f(%x: tensor<2x3xf32>) { %0 = relay.reinterpret(%x, dtype = "int8") relay.return %0 }
// -----
// expected-error @below {{the zero point must hold integers}}
relay.func @f(%x: tensor<2x3xf32>, %s: tensor<f32>) { %0 = relay.quantize(%x, %s, %s) relay.return %0 }
// -----
// expected-error @below {{the shapes do not broadcast (requires 4 == 3)}}
relay.func @f(%bytes: tensor<2x3xi8>, %four: tensor<4xf32>, %byte: tensor<i8>) { %0 = relay.dequantize(%bytes, %four, %byte) relay.return %0 }
