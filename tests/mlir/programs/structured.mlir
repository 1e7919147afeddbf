// The structured ops that have a syntax of their own, and generic ones with unusual maps.
!m = tensor<?x4xf32>
#all = affine_map<(i, j) -> (i, j)>
#swap = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (i)>
#counted = {indexing_maps = [#all, #swap], iterator_types = ["parallel", "parallel"]}

func.func private @twice(%x: !m) -> !m {
  %y = linalg.map { arith.addf } ins(%x, %x : !m, !m) outs(%x : !m)
  return %y : !m
}

func.func @f(%x: !m, %v: tensor<?xf32>, %t: tensor<4x?xf32>, %q: tensor<4x4xf32>, %long: tensor<8xf32>)
    -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<4x?xf32>, tensor<4x?xf32>, !m,
        tensor<8xf32>, tensor<4x4xf32>, tensor<4x4xf32>) {
  %y = call @twice(%x) : (!m) -> !m
  // The order of these terms matters.
  %rest = linalg.reduce ins(%y : !m) outs(%v : tensor<?xf32>) dimensions = [1] (%e: f32, %total: f32) {
    %d = arith.subf %e, %total : f32
    linalg.yield %d : f32
  }
  %range:2 = linalg.reduce ins(%x, %y : !m, !m) outs(%v, %v : tensor<?xf32>, tensor<?xf32>) dimensions = [1]
      (%a: f32, %b: f32, %low: f32, %high: f32) {
    %l = arith.minimumf %a, %low : f32
    %h = arith.maximumf %b, %high : f32
    linalg.yield %l, %h : f32, f32
  }
  %turned = linalg.transpose ins(%y : !m) outs(%t : tensor<4x?xf32>) permutation = [1, 0]
  %numbered = linalg.generic #counted ins(%x : !m) outs(%t : tensor<4x?xf32>) {
  ^bb0(%e: f32, %old: f32):
    %j = linalg.index 1 : index
    %n = arith.index_cast %j : index to i32
    %g = arith.sitofp %n : i32 to f32
    %p = arith.mulf %g, %e : f32
    %s = arith.addf %p, %old : f32
    linalg.yield %s : f32
  } -> tensor<4x?xf32>
  %wide = linalg.broadcast ins(%v : tensor<?xf32>) outs(%x : !m) dimensions = [1]
  // It reads a diagonal, and writes every other element.
  %spaced = linalg.generic
      {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i * 2)>], iterator_types = ["parallel"]}
      ins(%q : tensor<4x4xf32>) outs(%long : tensor<8xf32>) {
  ^bb0(%e: f32, %old: f32):
    %s = arith.subf %e, %old : f32
    linalg.yield %s : f32
  } -> tensor<8xf32>
  // The same tensor is both factors and the start of the sum.
  %square = linalg.matmul ins(%q, %q : tensor<4x4xf32>, tensor<4x4xf32>) outs(%q : tensor<4x4xf32>) -> tensor<4x4xf32>
  %mixed = linalg.generic #counted ins(%square : tensor<4x4xf32>) outs(%square : tensor<4x4xf32>) {
  ^bb0(%e: f32, %old: f32):
    %d = arith.maxnumf %e, %old : f32
    %s = arith.subf %d, %e : f32
    linalg.yield %s : f32
  } -> tensor<4x4xf32>
  %sum = arith.addf %q, %mixed : tensor<4x4xf32>
  return %rest, %range#0, %range#1, %turned, %numbered, %wide, %spaced, %mixed, %sum
      : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<4x?xf32>, tensor<4x?xf32>, !m,
        tensor<8xf32>, tensor<4x4xf32>, tensor<4x4xf32>
}
