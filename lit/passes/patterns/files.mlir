// RUN: tenloom-opt %s --load %S/Inputs/rules.py -p 'apply-dpl{file="%S/Inputs/rules.mlir"}' | filecheck %s
// RUN: tenloom-opt %s -p 'apply-dpl{file="%S/Inputs/rules.mlir" mode=partition}' | filecheck %s --check-prefix=EXTERN
// RUN: not tenloom-opt %s -p 'apply-dpl{file="absent.mlir"}' 2>&1 | filecheck %s --check-prefix=ABSENT

// The rule in the .mlir file enables the one in Python.
// CHECK-LABEL: relay.func @main
// CHECK-NEXT:    %d = relay.abs(%x)
// CHECK-NEXT:    relay.return %d

// EXTERN:      %a = relay.abs(%x)
// EXTERN-NEXT: %c = dataflow.call_dps_packed "my.identity"(%a) : tensor<4xf32>

// ABSENT: error: cannot read 'absent.mlir': No such file
relay.func @main(%x: tensor<4xf32>) {
  %a = relay.abs(%x)
  %b = relay.negative(%a)
  %c = relay.negative(%b)
  %d = relay.abs(%c)
  relay.return %d
}
