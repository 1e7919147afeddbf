builtin.module {
  tir.func @main(%x: memref<48x64xf32>, %sums: memref<64xf32>) noalias {
    tir.for j to 64 {
      tir.for k to 48 {
        tir.block "sums"(vj: spatial 64 = j, vk: reduce 48 = k) init {
          %0 = arith.constant 0.000000e+00 : f32
          tir.store %0, %sums[vj] : memref<64xf32>
        } body {
          %1 = tir.load %sums[vj] : memref<64xf32>
          %2 = tir.load %x[vk, vj] : memref<48x64xf32>
          %3 = arith.addf %1, %2 : f32
          tir.store %3, %sums[vj] : memref<64xf32>
        }
      }
    }
  }
}
