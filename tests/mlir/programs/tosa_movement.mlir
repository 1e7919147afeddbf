// Ops that only move data, a resize, and integer arithmetic.
!x = tensor<1x3x4x2xf32>
func.func @f(%x: !x, %n: tensor<3x4xi32>, %u: tensor<?x4xf32>, %v: tensor<?x4xf32>)
    -> (tensor<1x6x8x2xf32>, tensor<6x6xf32>, !x, tensor<3x4xi32>, tensor<?x4xf32>) {
  %scale = tosa.const_shape {values = dense<[4, 2, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[-1, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %large = tosa.resize %x, %scale, %offset, %border {mode = BILINEAR}
      : (!x, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x6x8x2xf32>
  %flat = tosa.const_shape {values = dense<[3, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %m = tosa.reshape %x, %flat : (!x, !tosa.shape<2>) -> tensor<3x8xf32>
  %size = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %part = tosa.slice %m, %border, %size : (tensor<3x8xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xf32>
  %times = tosa.const_shape {values = dense<[3, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %tiled = tosa.tile %part, %times : (tensor<2x3xf32>, !tosa.shape<2>) -> tensor<6x6xf32>
  %back = tosa.reverse %x {axis = 2 : i32} : (!x) -> !x
  %gate = tosa.sigmoid %back : (!x) -> !x
  %above = tosa.greater %x, %back : (!x, !x) -> tensor<1x3x4x2xi1>
  %chosen = tosa.select %above, %gate, %x : (tensor<1x3x4x2xi1>, !x, !x) -> !x
  %bits = tosa.abs %n : (tensor<3x4xi32>) -> tensor<3x4xi32>
  %shifted = tosa.arithmetic_right_shift %n, %bits {round = true}
      : (tensor<3x4xi32>, tensor<3x4xi32>) -> tensor<3x4xi32>
  %sum = tosa.add %u, %v : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  return %large, %tiled, %chosen, %shifted, %sum
      : tensor<1x6x8x2xf32>, tensor<6x6xf32>, !x, tensor<3x4xi32>, tensor<?x4xf32>
}
