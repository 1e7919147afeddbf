// RUN: tenloom-opt %s -p 'lower-to-gpu{target=cuda}' | tenloom-opt | filecheck %s
// RUN: tenloom-opt %s --target cuda --check-results --simulate -p lower-to-gpu -o %t
// RUN: %if mlir-opt %{ tenloom-opt %s -p 'lower-to-gpu{target=cuda}' | mlir-opt-22 | tenloom-opt -p lower-to-nvvm | mlir-opt-22 -o %t %}

// Four quarters as they lie, the same transposed, and then rows that start at no whole vector.
// CHECK-LABEL: gpu.func @quarters_kernel
// CHECK:         nvgpu.ldmatrix {{.*}}transpose = false{{.*}} -> vector<4x2xf16>
// CHECK:         nvgpu.ldmatrix {{.*}}transpose = true
// CHECK-NOT:     nvgpu.ldmatrix
// CHECK:         gpu.return
tir.func @quarters(%A: memref<16x32xf16>, %B: memref<32x24xf16>) {
  tir.for block to 1 blockIdx.x {
    %S = tir.alloc "shared" : memref<16x32xf16>
    tir.for j to 32 threadIdx.x {
      tir.for i to 16 {
        %a = tir.load %A[i, j] : memref<16x32xf16>
        tir.store %a, %S[i, j] : memref<16x32xf16>
      }
    }
    tir.for t to 32 threadIdx.x {
      %R = tir.alloc "local" : memref<24xf16>
      tir.for a to 2 unrolled {
        tir.for b to 2 unrolled {
          tir.for e to 2 vectorized {
            %s = tir.load %S[b * 8 + t floordiv 4, a * 8 + t mod 4 * 2 + e] : memref<16x32xf16>
            tir.store %s, %R[a * 4 + b * 2 + e] : memref<24xf16>
          }
        }
      }
      tir.for a to 2 unrolled {
        tir.for b to 2 unrolled {
          tir.for e to 2 vectorized {
            %s = tir.load %S[a * 8 + t mod 4 * 2 + e, b * 16 + t floordiv 4 + 8] : memref<16x32xf16>
            tir.store %s, %R[a * 4 + b * 2 + e + 8] : memref<24xf16>
          }
        }
      }
      tir.for a to 2 unrolled {
        tir.for b to 2 unrolled {
          tir.for e to 2 vectorized {
            %s = tir.load %S[b * 8 + t floordiv 4, a * 8 + t mod 4 * 2 + e + 2] : memref<16x32xf16>
            tir.store %s, %R[a * 4 + b * 2 + e + 16] : memref<24xf16>
          }
        }
      }
      tir.for k to 24 {
        %r = tir.load %R[k] : memref<24xf16>
        tir.store %r, %B[t, k] : memref<32x24xf16>
      }
    }
  }
}
