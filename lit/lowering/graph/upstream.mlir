// REQUIRES: mlir-opt
// RUN: tenloom-opt %S/language.relay -p lower-to-affine --print-op-generic | mlir-opt-22 | filecheck %s

// Loops, closures and sizes from data are all spelled in upstream MLIR's ops.
// CHECK: func.func @main
