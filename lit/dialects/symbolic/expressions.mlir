// RUN: tenloom-opt %s --split-input-file --verify-diagnostics --verify-roundtrip | filecheck %s

// An expression prints in its normal form.
// CHECK: a = #sym.expr<m + n>
// CHECK-SAME: b = #sym.expr<n * n - 1>
// CHECK-SAME: c = #sym.exprs<[i * 2, j mod 4, min(n, 8)]>
builtin.module attributes {
  test.a = #sym.expr<n + m>,
  test.b = #sym.expr<(n + 1) * (n - 1)>,
  test.c = #sym.exprs<[(i * 8 + 3) floordiv 4, (i * 8 + j) mod 4, min(n, 8)]>
} {}

// -----

// expected-error @below {{division by zero}}
builtin.module attributes {test.a = #sym.expr<n floordiv (m - m)>} {}
