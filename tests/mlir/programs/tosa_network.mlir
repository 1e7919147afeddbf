// A convolutional network whose batch has no fixed size.
!zero = tensor<1xf32>
!image = tensor<?x8x8x4xf32>
!pooled = tensor<?x4x4x4xf32>
func.func @f(%x: tensor<?x8x8x3xf32>, %w: tensor<4x3x3x3xf32>, %b: tensor<4xf32>, %d: tensor<3x3x4x1xf32>)
    -> (tensor<?x2x2x4xf32>, tensor<?x4x4x8xf32>, tensor<?x4x4x1xf32>) {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %c = tosa.conv2d %x, %w, %b, %z, %z
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<?x8x8x3xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>, !zero, !zero) -> !image
  %r = tosa.clamp %c {min_val = 0.0 : f32, max_val = 6.0 : f32} : (!image) -> !image
  %e = tosa.depthwise_conv2d %r, %d, %b, %z, %z
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (!image, tensor<3x3x4x1xf32>, tensor<4xf32>, !zero, !zero) -> !image
  %s = tosa.add %e, %r : (!image, !image) -> !image
  %p = tosa.max_pool2d %s {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (!image) -> !pooled
  %a = tosa.avg_pool2d %p, %z, %z
      {acc_type = f32, kernel = array<i64: 3, 3>, pad = array<i64: 1, 0, 1, 0>, stride = array<i64: 2, 2>}
      : (!pooled, !zero, !zero) -> tensor<?x2x2x4xf32>
  %joined = tosa.concat %p, %p {axis = 3 : i32} : (!pooled, !pooled) -> tensor<?x4x4x8xf32>
  %sum = tosa.reduce_sum %p {axis = 3 : i32} : (!pooled) -> tensor<?x4x4x1xf32>
  return %a, %joined, %sum : tensor<?x2x2x4xf32>, tensor<?x4x4x8xf32>, tensor<?x4x4x1xf32>
}
