// RUN: tenloom-opt %s -p apply-schedule --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: tir.func @cache_read(
// CHECK: %A_local = tir.alloc "local" : memref<10xf32>
// CHECK: tir.for ax0 to 10
// CHECK: tir.block "A_local"(vax0: spatial 10 = ax0)
// CHECK: tir.load %A[vax0]
// CHECK: tir.store %{{.*}}, %A_local[vax0]
// CHECK: tir.for i to 10
// CHECK: tir.block "B"(vi: spatial 10 = i)
// CHECK: tir.load %A_local[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
tir.func @cache_read(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @cache_read {
  %B = schedule.get_block("B") -> block
  %A_local = schedule.cache_read(%B, 0, "local") -> block
}

// -----

tir.func @refused(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @refused {
  %B = schedule.get_block("B") -> block
  // expected-error @below {{has no read buffer 1}}
  schedule.cache_read(%B, 1, "local")
}

// -----

// CHECK-LABEL: tir.func @cache_write(
// CHECK: %B_local = tir.alloc "local" : memref<10xf32>
// CHECK: tir.for i to 10
// CHECK: tir.block "B"(vi: spatial 10 = i)
// CHECK: tir.load %A[vi]
// CHECK: tir.store %{{.*}}, %B_local[vi]
// CHECK: tir.for i to 10
// CHECK: tir.block "B_local"(vi: spatial 10 = i)
// CHECK: tir.load %B_local[vi]
// CHECK: tir.store %{{.*}}, %B[vi]
tir.func @cache_write(%A: memref<10xf32>, %B: memref<10xf32>) noalias {
  tir.for i to 10 {
    tir.block "B"(vi: spatial 10 = i) {
      %0 = tir.load %A[vi] : memref<10xf32>
      %1 = arith.constant 2.000000e+00 : f32
      %2 = arith.mulf %0, %1 : f32
      tir.store %2, %B[vi] : memref<10xf32>
    }
  }
}
schedule.sequence @cache_write {
  %B = schedule.get_block("B") -> block
  %B_local = schedule.cache_write(%B, 0, "local") -> block
}

// -----

// CHECK-LABEL: tir.func @reindex(
// CHECK: %A_reindex = tir.alloc : memref<8x3xf32>
// CHECK: tir.for i to 8
// CHECK: tir.for r to 3
// CHECK: tir.block "A_reindex"(vi: spatial 8 = i, vr: spatial 3 = r)
// CHECK: tir.load %A[vi + vr]
// CHECK: tir.store %{{.*}}, %A_reindex[vi, vr]
// CHECK: tir.for i to 8
// CHECK: tir.for r to 3
// CHECK: tir.block "W"(vi: spatial 8 = i, vr: reduce 3 = r) init
// CHECK: tir.store %{{.*}}, %W[vi]
// CHECK: } body
// CHECK: tir.load %W[vi]
// CHECK: tir.load %A_reindex[vi, vr]
// CHECK: tir.store %{{.*}}, %W[vi]
tir.func @reindex(%A: memref<10xf32>, %W: memref<8xf32>) noalias {
  tir.for i to 8 {
    tir.for r to 3 {
      tir.block "W"(vi: spatial 8 = i, vr: reduce 3 = r) init {
        %0 = arith.constant 0.000000e+00 : f32
        tir.store %0, %W[vi] : memref<8xf32>
      } body {
        %1 = tir.load %W[vi] : memref<8xf32>
        %2 = tir.load %A[vi + vr] : memref<10xf32>
        %3 = arith.addf %1, %2 : f32
        tir.store %3, %W[vi] : memref<8xf32>
      }
    }
  }
}
schedule.sequence @reindex {
  %W = schedule.get_block("W") -> block
  %A_reindex = schedule.reindex(%W, ["read", 0]) -> block
}

// -----

tir.func @refused(%A: memref<10xf32>, %P: memref<12xf32>) noalias {
  tir.for i to 12 {
    tir.block "P"(vi: spatial 12 = i) {
      %0 = tir.test(1 <= vi, vi < 11)
      %1 = scf.if %0 -> (f32) {
        %2 = tir.load %A[vi - 1] : memref<10xf32>
        scf.yield %2 : f32
      } else {
        %3 = arith.constant 0.000000e+00 : f32
        scf.yield %3 : f32
      }
      tir.store %1, %P[vi] : memref<12xf32>
    }
  }
}
schedule.sequence @refused {
  %P = schedule.get_block("P") -> block
  // expected-error @below {{under a condition}}
  schedule.reindex(%P, "A")
}

// -----

// CHECK-LABEL: tir.func @reindexed(
// CHECK: %A_local = tir.alloc "local" : memref<8x6xf32>
// CHECK: tir.store %{{.*}}, %A_local[vj, vi]
// CHECK: tir.load %A_local[vj, vi]
// CHECK: %C_local = tir.alloc "local" : memref<48xf32>
// CHECK: tir.store %{{.*}}, %C_local[vi * 8 + vj]
// CHECK: tir.load %C_local[vi * 8 + vj]
tir.func @reindexed(%A: memref<6x8xf32>, %C: memref<6x8xf32>) noalias {
  %B = tir.alloc : memref<6x8xf32>
  tir.for i to 6 {
    tir.for j to 8 {
      tir.block "B"(vi: spatial 6 = i, vj: spatial 8 = j) {
        %0 = tir.load %A[vi, vj] : memref<6x8xf32>
        tir.store %0, %B[vi, vj] : memref<6x8xf32>
      }
    }
  }
  tir.for i to 6 {
    tir.for j to 8 {
      tir.block "C"(vi: spatial 6 = i, vj: spatial 8 = j) {
        %1 = tir.load %B[vi, vj] : memref<6x8xf32>
        tir.store %1, %C[vi, vj] : memref<6x8xf32>
      }
    }
  }
}
schedule.sequence @reindexed {
  %B = schedule.get_block("B") -> block
  %C = schedule.get_block("C") -> block
  %A_local = schedule.reindex_cache_read(%B, 0, "local", map<(i, j) -> [j, i]>) -> block
  %C_local = schedule.reindex_cache_write(%C, 0, "local", map<(i, j) -> [i * 8 + j]>) -> block
}
