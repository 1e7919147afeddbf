// DEFINE: %{samples} = %S/../../../tests/tools/tuner/samples
// DEFINE: %{target} = --target "llvm -mtriple=x86_64-unknown-linux-gnu -mcpu=haswell"
// RUN: tenloom-opt %{samples}/version_1.mlir -p apply-tuning-log %{target} --tuning-log %{samples}/version_1.jsonl | filecheck %s
// RUN: tenloom-opt %{samples}/version_1.mlir -p apply-tuning-log %{target} | filecheck %s --check-prefix NO-LOG

// CHECK:      tir.for j_0 to 8 {
// CHECK-NEXT:   tir.for k to 48 {
// CHECK-NEXT:     tir.for j_1 to 8 vectorized {

// NO-LOG:      tir.for j to 64 {
// NO-LOG-NEXT:   tir.for k to 48 {
