// RUN: tenloom-opt %s --split-input-file --verify-diagnostics --verify-roundtrip | filecheck %s

// Convolutions, pools and resizing.
// First the syntax and the inferred type of each, and then what it refuses.

// CHECK-LABEL: @convolutions
relay.func @convolutions(%sound: tensor<1x4x9xf32>, %f1: tensor<6x4x3xf32>,
    %last: tensor<1x9x9x4xf32>, %f2: tensor<6x4x3x3xf32>, %volume: tensor<1x4x9x9x9xf32>,
    %f3: tensor<6x4x3x3x3xf32>, %t1: tensor<4x6x3xf32>, %image: tensor<1x4x9x9xf32>,
    %t2: tensor<4x6x3x3xf32>, %t3: tensor<4x6x3x3x3xf32>, %tiles: tensor<4x4x6x4xf32>) {
  // CHECK-NEXT: relay.nn.conv1d(%sound, %f1, strides = [2]) : tensor<1x6x4xf32>
  %0 = relay.nn.conv1d(%sound, %f1, strides = [2])
  // CHECK-NEXT: relay.nn.conv2d(%last, %f2, padding = [1], data_layout = "NHWC") : tensor<1x9x9x6xf32>
  %1 = relay.nn.conv2d(%last, %f2, padding = [1], data_layout = "NHWC")
  // CHECK-NEXT: relay.nn.conv3d(%volume, %f3, dilation = [1, 2, 3]) : tensor<1x6x7x5x3xf32>
  %2 = relay.nn.conv3d(%volume, %f3, dilation = [1, 2, 3])
  // CHECK-NEXT: relay.nn.conv1d_transpose(%sound, %t1, strides = [2], output_padding = [1]) : tensor<1x6x20xf32>
  %3 = relay.nn.conv1d_transpose(%sound, %t1, strides = [2], output_padding = [1])
  // CHECK-NEXT: relay.nn.conv2d_transpose(%image, %t2, padding = [1, 0]) : tensor<1x6x9x11xf32>
  %4 = relay.nn.conv2d_transpose(%image, %t2, padding = [1, 0])
  // CHECK-NEXT: relay.nn.conv3d_transpose(%volume, %t3) : tensor<1x6x11x11x11xf32>
  %5 = relay.nn.conv3d_transpose(%volume, %t3)
  // CHECK-NEXT: relay.nn.conv2d_winograd(%last, %tiles) : tensor<1x7x7x6xf32>
  %6 = relay.nn.conv2d_winograd(%last, %tiles)
  relay.return %6
}

// CHECK-LABEL: @pools
relay.func @pools(%sound: tensor<1x4x9xf32>, %image: tensor<1x4x9x9xf32>,
    %volume: tensor<1x4x9x9x9xf32>, %last: tensor<1x9x9x4xf32>) {
  // CHECK-NEXT: relay.nn.max_pool1d(%sound, pool_size = [2], strides = [2], ceil_mode = true) : tensor<1x4x5xf32>
  %0 = relay.nn.max_pool1d(%sound, pool_size = [2], strides = [2], ceil_mode = true)
  // CHECK-NEXT: relay.nn.avg_pool1d(%sound, pool_size = [3], padding = [1], count_include_pad = true) : tensor<1x4x9xf32>
  %1 = relay.nn.avg_pool1d(%sound, pool_size = [3], padding = [1], count_include_pad = true)
  // CHECK-NEXT: relay.nn.adaptive_max_pool1d(%sound, output_size = [2]) : tensor<1x4x2xf32>
  %2 = relay.nn.adaptive_max_pool1d(%sound, output_size = [2])
  // CHECK-NEXT: relay.nn.adaptive_avg_pool1d(%sound, output_size = [4]) : tensor<1x4x4xf32>
  %3 = relay.nn.adaptive_avg_pool1d(%sound, output_size = [4])
  // CHECK-NEXT: relay.nn.max_pool2d(%image, pool_size = [2], strides = [2], ceil_mode = true) : tensor<1x4x5x5xf32>
  %4 = relay.nn.max_pool2d(%image, pool_size = [2], strides = [2], ceil_mode = true)
  // CHECK-NEXT: relay.nn.avg_pool2d(%image, pool_size = [3], padding = [1], count_include_pad = true) : tensor<1x4x9x9xf32>
  %5 = relay.nn.avg_pool2d(%image, pool_size = [3], padding = [1], count_include_pad = true)
  // CHECK-NEXT: relay.nn.adaptive_max_pool2d(%image, output_size = [2]) : tensor<1x4x2x2xf32>
  %6 = relay.nn.adaptive_max_pool2d(%image, output_size = [2])
  // CHECK-NEXT: relay.nn.adaptive_avg_pool2d(%image, output_size = [4]) : tensor<1x4x4x4xf32>
  %7 = relay.nn.adaptive_avg_pool2d(%image, output_size = [4])
  // CHECK-NEXT: relay.nn.max_pool3d(%volume, pool_size = [2], strides = [2], ceil_mode = true) : tensor<1x4x5x5x5xf32>
  %8 = relay.nn.max_pool3d(%volume, pool_size = [2], strides = [2], ceil_mode = true)
  // CHECK-NEXT: relay.nn.avg_pool3d(%volume, pool_size = [3], padding = [1], count_include_pad = true) : tensor<1x4x9x9x9xf32>
  %9 = relay.nn.avg_pool3d(%volume, pool_size = [3], padding = [1], count_include_pad = true)
  // CHECK-NEXT: relay.nn.adaptive_max_pool3d(%volume, output_size = [2]) : tensor<1x4x2x2x2xf32>
  %10 = relay.nn.adaptive_max_pool3d(%volume, output_size = [2])
  // CHECK-NEXT: relay.nn.adaptive_avg_pool3d(%volume, output_size = [4]) : tensor<1x4x4x4x4xf32>
  %11 = relay.nn.adaptive_avg_pool3d(%volume, output_size = [4])
  // CHECK-NEXT: relay.nn.max_pool_indices(%image, pool_size = [3], strides = [3]) : tensor<1x4x3x3xi64>
  %12 = relay.nn.max_pool_indices(%image, pool_size = [3], strides = [3])
  // CHECK-NEXT: relay.nn.global_max_pool2d(%image) : tensor<1x4x1x1xf32>
  %13 = relay.nn.global_max_pool2d(%image)
  // CHECK-NEXT: relay.nn.global_avg_pool2d(%last, layout = "NHWC") : tensor<1x1x1x4xf32>
  %14 = relay.nn.global_avg_pool2d(%last, layout = "NHWC")
  relay.return %14
}

// CHECK-LABEL: @resizing
relay.func @resizing(%image: tensor<1x4x9x9xf32>) {
  // CHECK-NEXT: relay.image.resize2d(%image, size = [5, 12]) : tensor<1x4x5x12xf32>
  %0 = relay.image.resize2d(%image, size = [5, 12])
  // CHECK-NEXT: relay.nn.upsampling(%image, scale_h = 2, scale_w = 3) : tensor<1x4x18x27xf32>
  %1 = relay.nn.upsampling(%image, scale_h = 2, scale_w = 3)
  relay.return %1
}

// -----
// expected-error @below {{the input channels differ (requires 4 == 6)}}
relay.func @f(%sound: tensor<1x4x9xf32>, %t1: tensor<4x6x3xf32>) { %0 = relay.nn.conv1d(%sound, %t1) relay.return %0 }
// -----
// expected-error @below {{strides and dilations must be positive, and padding not negative}}
relay.func @f(%image: tensor<1x4x9x9xf32>, %f2: tensor<6x4x3x3xf32>) { %0 = relay.nn.conv2d(%image, %f2, strides = [0, 1]) relay.return %0 }
// -----
// expected-error @below {{the layouts 'NCHH' and 'NCHW' must name the same axes, once}}
relay.func @f(%image: tensor<1x4x9x9xf32>, %f2: tensor<6x4x3x3xf32>) { %0 = relay.nn.conv2d(%image, %f2, data_layout = "NCHH") relay.return %0 }
// -----
// expected-error @below {{the layout 'NCDHW' does not describe a tensor of rank 4}}
relay.func @f(%image: tensor<1x4x9x9xf32>, %f3: tensor<6x4x3x3x3xf32>) { %0 = relay.nn.conv3d(%image, %f3) relay.return %0 }
// -----
// expected-error @below {{the input channels differ (requires 4 == 6)}}
relay.func @f(%sound: tensor<1x4x9xf32>, %f1: tensor<6x4x3xf32>) { %0 = relay.nn.conv1d_transpose(%sound, %f1) relay.return %0 }
// -----
// expected-error @below {{'groups' does not divide the input channels (requires 1 == 0)}}
relay.func @f(%image: tensor<1x4x9x9xf32>, %t2: tensor<4x6x3x3xf32>) { %0 = relay.nn.conv2d_transpose(%image, %t2, groups = 3) relay.return %0 }
// -----
// expected-error @below {{the weight does not have 'kernel_size' (requires 3 == 2)}}
relay.func @f(%volume: tensor<1x4x9x9x9xf32>, %t3: tensor<4x6x3x3x3xf32>) { %0 = relay.nn.conv3d_transpose(%volume, %t3, kernel_size = 2) relay.return %0 }
// -----
// expected-error @below {{the tile is not square (requires 6 == 4)}}
relay.func @f(%last: tensor<1x9x9x4xf32>, %f2: tensor<6x4x3x3xf32>) { %0 = relay.nn.conv2d_winograd(%last, %f2) relay.return %0 }
// -----
// expected-error @below {{the layout 'NCW' does not describe a tensor of rank 4}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.nn.max_pool1d(%image) relay.return %0 }
// -----
// expected-error @below {{strides and dilations must be positive, and padding not negative}}
relay.func @f(%sound: tensor<1x4x9xf32>) { %0 = relay.nn.avg_pool1d(%sound, strides = 0) relay.return %0 }
// -----
// expected-error @below {{the layout 'NCW' does not describe a tensor of rank 4}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.nn.adaptive_max_pool1d(%image) relay.return %0 }
// -----
// expected-error @below {{-1 is not the size of a dimension}}
relay.func @f(%sound: tensor<1x4x9xf32>) { %0 = relay.nn.adaptive_avg_pool1d(%sound, output_size = -1) relay.return %0 }
// -----
// expected-error @below {{the window is larger than the padded data (requires 0 >= 1)}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.nn.max_pool2d(%image, pool_size = 10) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%counts: tensor<1x4x9x9xi32>) { %0 = relay.nn.avg_pool2d(%counts) relay.return %0 }
// -----
// expected-error @below {{'output_size' must have 1 or 2 entries, not 3}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.nn.adaptive_max_pool2d(%image, output_size = [2, 2, 2]) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%counts: tensor<1x4x9x9xi32>) { %0 = relay.nn.adaptive_avg_pool2d(%counts) relay.return %0 }
// -----
// expected-error @below {{'pool_size' must have 1 or 3 entries, not 2}}
relay.func @f(%volume: tensor<1x4x9x9x9xf32>) { %0 = relay.nn.max_pool3d(%volume, pool_size = [2, 2]) relay.return %0 }
// -----
// expected-error @below {{strides and dilations must be positive, and padding not negative}}
relay.func @f(%volume: tensor<1x4x9x9x9xf32>) { %0 = relay.nn.avg_pool3d(%volume, padding = -1) relay.return %0 }
// -----
// expected-error @below {{the layouts 'NCHW' and 'NCDHW' must name the same axes, once}}
relay.func @f(%volume: tensor<1x4x9x9x9xf32>) { %0 = relay.nn.adaptive_max_pool3d(%volume, layout = "NCHW") relay.return %0 }
// -----
// expected-error @below {{the layout 'NCDHW' does not describe a tensor of rank 4}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.nn.adaptive_avg_pool3d(%image) relay.return %0 }
// -----
// expected-error @below {{the window is empty (requires 0 >= 1)}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.nn.max_pool_indices(%image, pool_size = 0) relay.return %0 }
// -----
// expected-error @below {{the layout 'NCHW' does not describe a tensor of rank 3}}
relay.func @f(%sound: tensor<1x4x9xf32>) { %0 = relay.nn.global_max_pool2d(%sound) relay.return %0 }
// -----
// expected-error @below {{the operand must hold floats}}
relay.func @f(%counts: tensor<1x4x9x9xi32>) { %0 = relay.nn.global_avg_pool2d(%counts) relay.return %0 }
// -----
// expected-error @below {{'method' must be 'nearest_neighbor' or 'linear', not 'lanczos'}}
relay.func @f(%image: tensor<1x4x9x9xf32>) { %0 = relay.image.resize2d(%image, size = [5, 12], method = "lanczos") relay.return %0 }
// -----
// expected-error @below {{the layout 'NCHW' does not describe a tensor of rank 3}}
relay.func @f(%sound: tensor<1x4x9xf32>) { %0 = relay.nn.upsampling(%sound) relay.return %0 }
