// RUN: tenloom-opt %s -p lower-to-affine --allow-unregistered-dialect --split-input-file --verify-diagnostics
// RUN: tenloom-opt %s -p lower-to-affine --allow-unregistered-dialect --split-input-file --disable-pass check-dialects | filecheck %s

// CHECK: "mine.op"
func.func @unknown() {
  // expected-error @below {{cannot lower 'mine.op'}}
  "mine.op"() : () -> ()
  return
}

// -----

// CHECK: complex.create
func.func @known_but_not_lowered(%x: f32) -> complex<f32> {
  // expected-error @below {{cannot lower 'complex.create'}}
  %0 = complex.create %x, %x : complex<f32>
  return %0 : complex<f32>
}

// -----

// The ops of later stages pass.
// CHECK: cf.br
func.func @lower_already() {
  cf.br ^end
^end:
  return
}
