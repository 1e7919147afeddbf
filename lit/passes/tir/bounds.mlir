// RUN: tenloom-opt %s -p tir-check-bounds,tir-assert-bounds --split-input-file --verify-diagnostics | filecheck %s

tir.func @past_the_end(%A: !tir.buffer<[n], f32>) {
  tir.for i to n {
    // expected-error @below {{index n is out of bounds for dimension 0 of 'A', whose extent is n}}
    %0 = tir.load %A[i + 1] : !tir.buffer<[n], f32>
  }
}

// -----

tir.func @loose_guard(%A: memref<10xf32>) {
  tir.for i to 3 {
    tir.for j to 4 {
      tir.block(vi: spatial 12 = i * 4 + j) where i * 4 + j < 11 {
        // expected-error @below {{index 10 is out of bounds}}
        %0 = tir.load %A[vi] : memref<10xf32>
      }
    }
  }
}

// -----

tir.func @under_a_condition_on_data(%A: memref<4xi1>) {
  tir.for i to 4 {
    %more = tir.load %A[i] : memref<4xi1>
    scf.if %more {
      %may_be_fine = tir.load %A[i + 1] : memref<4xi1>
      // expected-error @below {{index 5 is out of bounds}}
      %never_is = tir.load %A[5] : memref<4xi1>
    }
  }
}

// -----

tir.func @short_axis() {
  tir.for i to 8 {
    // expected-error @below {{index 7 is out of bounds for axis 'vi' of block 'B', whose extent is 4}}
    tir.block "B"(vi: spatial 4 = i) {}
  }
}

// -----

// Only the access that depends on the caller's sizes is checked when it runs.
// CHECK-LABEL: tir.func @unknown(
// CHECK-NEXT: tir.for i to n
// CHECK-NEXT: %[[INSIDE:.*]] = tir.test(0 <= i, i < m)
// CHECK-NEXT: cf.assert %[[INSIDE]], "{{.*}}index i is out of bounds for dimension 0 of 'B'"
// CHECK-NEXT: tir.load %B[i]
// CHECK-NEXT: tir.store
tir.func @unknown(%A: !tir.buffer<[n], f32>, %B: !tir.buffer<[m], f32>) {
  tir.for i to n {
    %0 = tir.load %B[i] : !tir.buffer<[m], f32>
    tir.store %0, %A[i] : !tir.buffer<[n], f32>
  }
}

// -----

// CHECK-LABEL: tir.func @guarded(
// CHECK-NOT: cf.assert
tir.func @guarded(%A: memref<4xf32>) {
  tir.for i to 6 {
    %inside = tir.test(1 <= i, i < 5)
    scf.if %inside {
      %0 = tir.load %A[i - 1] : memref<4xf32>
    }
  }
  tir.for i to 0 {
    %1 = tir.load %A[i] : memref<4xf32>
  }
}
