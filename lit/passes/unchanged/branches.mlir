// RUN: grep -v '^//' %s | grep . > %t
// RUN: tenloom-opt %s --legalize-ops --annotate-kernels --dataflow-bufferize --plan-memory \
// RUN:   --dataflow-to-memref --tir-to-affine --tir-to-gpu --link-kernels --affine-to-scf \
// RUN:   --expand-math --outline-parallel-loops --scf-to-cf --gpu-expand-math \
// RUN:   --gpu-narrow-indices --convert-gpu-to-nvvm --gpu-module-to-binary --lower-to-affine \
// RUN:   --lower-to-scf --check-dialects=legal=builtin,func,cf,memref,math \
// RUN:   | diff %t -

// Each pass leaves the IR of lower levels alone.
builtin.module {
  func.func @main(%m: memref<4xf32>, %i: index, %c: i1) {
    cf.cond_br %c, ^taken, ^done
  ^taken:
    %x = memref.load %m[%i] : memref<4xf32>
    %y = math.sqrt %x : f32
    memref.store %y, %m[%i] : memref<4xf32>
    cf.br ^done
  ^done:
    func.return
  }
}
