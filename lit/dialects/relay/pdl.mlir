// RUN: tenloom-opt %s -p apply-pdl,dce | filecheck %s

// CHECK-LABEL: @main
// CHECK-NEXT:    %[[Y:.*]] = relay.matmul(%x, %w, transpose_b = true) : tensor<2x4xf32>
// CHECK-NEXT:    relay.return %[[Y]]
relay.func @main(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) {
  %t = relay.transpose(%w, axes = [1, 0])
  %y = relay.matmul(%x, %t)
  relay.return %y
}

// CHECK-LABEL: @other_axes
// CHECK-NEXT:    relay.transpose
relay.func @other_axes(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>) {
  %t = relay.transpose(%w, axes = [0, 1])
  %y = relay.matmul(%x, %t)
  relay.return %y
}

pdl.pattern : benefit(1) {
  %x = pdl.operand
  %w = pdl.operand
  %inner = pdl.type
  %outer = pdl.type
  %swap = pdl.attribute = [1, 0]
  %transpose = pdl.operation "relay.transpose"(%w : !pdl.value) {"axes" = %swap} -> (%inner : !pdl.type)
  %t = pdl.result 0 of %transpose
  %root = pdl.operation "relay.matmul"(%x, %t : !pdl.value, !pdl.value) -> (%outer : !pdl.type)
  pdl.rewrite %root {
    %true = pdl.attribute = true
    %new = pdl.operation "relay.matmul"(%x, %w : !pdl.value, !pdl.value) {"transpose_b" = %true} -> (%outer : !pdl.type)
    pdl.replace %root with %new
  }
}
