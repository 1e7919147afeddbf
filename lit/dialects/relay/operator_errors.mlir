// RUN: tenloom-opt %s --split-input-file --verify-diagnostics

relay.func @f(%x: tensor<2x3xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{cannot apply add to Tensor[(2, 3), float32] and Tensor[(4), float32]: the shapes do not broadcast}}
  %0 = relay.add(%x, %y)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<2xf32>, %y: tensor<2xi32>) {
  // expected-error @below {{the dtypes differ}}
  %0 = relay.multiply(%x, %y)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<2xi32>) {
  // expected-error @below {{cannot apply exp to Tensor[(2), int32]: the operand must hold floats}}
  %0 = relay.exp(%x)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<2x3xf32>, %w: tensor<5x4xf32>) {
  // expected-error @below {{the reduction axes differ (requires 3 == 4)}}
  %0 = relay.nn.dense(%x, %w)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<1x3x8x8xf32>, %w: tensor<4x2x3x3xf32>) {
  // expected-error @below {{the input channels differ}}
  %0 = relay.nn.conv2d(%x, %w)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<1x3x8x8xf32>, %w: tensor<4x3x3x3xf32>) {
  // expected-error @below {{strides and dilations must be positive}}
  %0 = relay.nn.conv2d(%x, %w, strides = [0, 1])
  relay.return %0
}

// -----

relay.func @f(%x: tensor<1x3x8x8xf32>, %w: tensor<4x3x3x3xf32>) {
  // expected-error @below {{the layouts 'NCHH' and 'NCHW' must name the same axes}}
  %0 = relay.nn.conv2d(%x, %w, data_layout = "NCHH")
  relay.return %0
}

// -----

relay.func @f(%x: tensor<1x3x2x2xf32>) {
  // expected-error @below {{the window is larger than the padded data}}
  %0 = relay.nn.max_pool2d(%x, pool_size = 3)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0 = relay.sum(%x, axis = 2)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{the axes [1, -1] name one axis twice}}
  %0 = relay.transpose(%x, axes = [1, -1])
  relay.return %0
}

// -----

relay.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{the numbers of elements differ}}
  %0 = relay.reshape(%x, newshape = [4, -1])
  relay.return %0
}

// -----

relay.func @f(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) {
  // expected-error @below {{the operand must have the shape (2, 3)}}
  %0 = relay.concatenate(%x, %y)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{the sections cannot be equal}}
  %0 = relay.split(%x, indices_or_sections = 2)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{the slice leaves axis 0}}
  %0 = relay.slice(%x, starts = [3], sizes = [3])
  relay.return %0
}

// -----

relay.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{the indices must hold integers}}
  %0 = relay.take(%x, %x)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<0x3xf32>) {
  // expected-error @below {{there is no element to choose}}
  %0 = relay.argmax(%x, axis = 0)
  relay.return %0
}

// -----

relay.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{'pad_mode' must be 'constant' or 'edge' or 'reflect' or 'wrap', not 'mirror'}}
  %0 = relay.nn.pad(%x, pad_width = [[1, 1]], pad_mode = "mirror")
  relay.return %0
}
