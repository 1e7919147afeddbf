// RUN: tenloom-opt %s -p 'bind-sizes{sizes="n=3"}' | filecheck %s --check-prefix SIZES
// RUN: %python -c "import numpy; numpy.savez('%t.npz', w=numpy.ones(2, 'int8'))"
// RUN: tenloom-opt %s -p 'bind-params{file="%t.npz"}' | filecheck %s --check-prefix PARAMS
// RUN: not tenloom-opt %s -p 'bind-sizes{sizes="k=3"}' 2>&1 | filecheck %s --check-prefix ERROR

// SIZES:       @main(%x: !relay.tensor<[3, m], i8>, %w: !relay.tensor<[m], i8>)
// SIZES:         relay.reshape(%{{.*}}, newshape = [m * 3])

// The array also fixes the size that its parameter named.
// PARAMS:      @main(%x: !relay.tensor<[n, 2], i8>) -> !relay.tensor<[n * 2], i8>
// PARAMS-NEXT:   relay.constant dense<1> : tensor<2xi8>

// ERROR: error: @main has no symbolic size 'k'
relay.func @main(%x: !relay.tensor<[n, m], i8>, %w: !relay.tensor<[m], i8>) {
  %0 = relay.add(%x, %w)
  %1 = relay.reshape(%0, newshape = [n * m])
  relay.return %1
}
