// An embedding, attention with its softmax spelled out, and the choice of the best column.
!zero = tensor<1xf32>
!scores = tensor<2x5x5xf32>
!rows = tensor<2x5x1xf32>
func.func @f(%table: tensor<2x6x4xf32>, %tokens: tensor<2x5xi32>) -> (tensor<2x5x4xf32>, tensor<2x5xi32>) {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %scale = "tosa.const"() <{values = dense<0.125> : tensor<1x1x1xf32>}> : () -> tensor<1x1x1xf32>
  %ids = tosa.abs %tokens : (tensor<2x5xi32>) -> tensor<2x5xi32>
  %x = tosa.gather %table, %ids : (tensor<2x6x4xf32>, tensor<2x5xi32>) -> tensor<2x5x4xf32>
  %t = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<2x5x4xf32>) -> tensor<2x4x5xf32>
  %q = tosa.matmul %x, %t, %z, %z : (tensor<2x5x4xf32>, tensor<2x4x5xf32>, !zero, !zero) -> !scores
  %s = tosa.mul %q, %scale, %shift : (!scores, tensor<1x1x1xf32>, tensor<1xi8>) -> !scores
  %peak = tosa.reduce_max %s {axis = 2 : i32} : (!scores) -> !rows
  %d = tosa.sub %s, %peak : (!scores, !rows) -> !scores
  %e = tosa.exp %d : (!scores) -> !scores
  %total = tosa.reduce_sum %e {axis = 2 : i32} : (!scores) -> !rows
  %share = tosa.reciprocal %total : (!rows) -> !rows
  %p = tosa.mul %e, %share, %shift : (!scores, !rows, tensor<1xi8>) -> !scores
  %y = tosa.matmul %p, %x, %z, %z : (!scores, tensor<2x5x4xf32>, !zero, !zero) -> tensor<2x5x4xf32>
  %best = tosa.argmax %x {axis = 2 : i32} : (tensor<2x5x4xf32>) -> tensor<2x5xi32>
  return %y, %best : tensor<2x5x4xf32>, tensor<2x5xi32>
}
