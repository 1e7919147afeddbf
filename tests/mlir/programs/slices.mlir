// The tensor ops that a graph can hold.
!m = tensor<?x6xf32>
func.func @f(%x: !m, %y: tensor<4x6xf32>) -> (tensor<?x9xf32>, tensor<4x6xf32>, tensor<?xf32>, tensor<2x2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !m
  %less = arith.subi %n, %c1 : index
  %part = tensor.extract_slice %x[1, 0] [%less, 3] [1, 2] : !m to tensor<?x3xf32>
  %corner = tensor.extract %y[%c1, %less] : tensor<4x6xf32>
  %padded = tensor.pad %part low[1, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %corner : f32
  } : tensor<?x3xf32> to tensor<?x3xf32>
  %joined = tensor.concat dim(1) %x, %padded : (!m, tensor<?x3xf32>) -> tensor<?x9xf32>
  %row = tensor.extract_slice %x[%less, 1] [1, 4] [1, 1] : !m to tensor<4xf32>
  %written = tensor.insert_slice %row into %y[0, 2] [4, 1] [1, 1] : tensor<4xf32> into tensor<4x6xf32>
  %split = tensor.expand_shape %x [[0], [1, 2]] output_shape [%n, 2, 3] : !m into tensor<?x2x3xf32>
  %flat = tensor.collapse_shape %split [[0, 1, 2]] : tensor<?x2x3xf32> into tensor<?xf32>
  %one = arith.constant 1.0 : f32
  %listed = tensor.from_elements %corner, %one, %one, %corner : tensor<2x2xf32>
  %same = tensor.splat %corner : tensor<2x2xf32>
  %product = arith.mulf %listed, %same : tensor<2x2xf32>
  return %joined, %written, %flat, %product : tensor<?x9xf32>, tensor<4x6xf32>, tensor<?xf32>, tensor<2x2xf32>
}
