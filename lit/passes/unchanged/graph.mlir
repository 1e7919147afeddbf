// RUN: grep -v '^//' %s | grep . > %t
// RUN: %python -c "import numpy; numpy.savez('%t.npz')"
// RUN: tenloom-opt %s --infer-types --inline-functions --lift-lambdas --to-a-normal-form \
// RUN:   --to-graph-normal-form --keep-state --bind-sizes --relay-to-dataflow --unify-sizes \
// RUN:   --simplify-inference --canonicalize-ops --fold-constant --use-integer-products \
// RUN:   --eliminate-common-subexpr --simplify-expr --recognize-operators \
// RUN:   --fold-explicit-padding --fold-scale-axis --combine-parallel-matmuls --convert-layout \
// RUN:   --narrow-precision --pack-quantized-weights --use-winograd --dead-code-elimination \
// RUN:   --fuse-ops --apply-dpl --select-entries --lower-closures \
// RUN:   --bind-params='file="%t.npz"' \
// RUN:   | diff %t -

// No graph pass finds anything to do in a typed block of operators that cannot fuse.
builtin.module {
  dataflow.func @main(%x: !relay.tensor<[n, 4], f32>, %w: tensor<4x4xf32>) -> !relay.tensor<[n, 4], f32> {
    %0 = dataflow.block {
      %1 = relay.matmul(%x, %w) : !relay.tensor<[n, 4], f32>
      %2 = relay.nn.softmax(%1) : !relay.tensor<[n, 4], f32>
      %3 = relay.sort(%2) : !relay.tensor<[n, 4], f32>
      dataflow.output %3
    }
    relay.return %0
  }
}
