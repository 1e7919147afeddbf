// RUN: grep -v '^//' %s | grep . > %t
// RUN: tenloom-opt %s --apply-schedule --tir-check-bounds --tir-assert-bounds \
// RUN:   --tir-assert-data-bounds --tir-check-loops --group-kernels --merge-kernels \
// RUN:   --update-in-place --bound-weights --apply-tuning-log --auto-schedule \
// RUN:   --fold-weight-packing --tir-lower-blocks --tir-simplify --tir-compact-buffers \
// RUN:   --tir-serialize-loops --tir-sink-buffers --tir-form-launches --tir-check-threads \
// RUN:   --tir-lower-virtual-threads --tir-factor-thread-reductions --tir-double-buffer \
// RUN:   --tir-assign-memory --tir-insert-barriers \
// RUN:   | diff %t -

// A kernel that is scheduled, and whose threads share nothing, needs none of these.
builtin.module {
  tir.func @main(%A: memref<2x32xf32>, %B: memref<2x32xf32>) {
    tir.for b to 2 blockIdx.x {
      tir.for t to 32 threadIdx.x {
        %own = tir.alloc "local" : memref<f32>
        %0 = tir.load %A[b, 31 - t] : memref<2x32xf32>
        tir.store %0, %own[] : memref<f32>
        %1 = tir.load %own[] : memref<f32>
        tir.store %1, %B[b, t] : memref<2x32xf32>
      }
    }
  }
}
