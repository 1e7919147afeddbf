// An ONNX file is a program like any other. Its shape arithmetic leaves no ops behind.

// RUN: %python -c "import onnx, sys; onnx.save(onnx.load(sys.argv[1], 'onnxtxt'), sys.argv[2])" %S/heads.onnxtxt %t.onnx
// RUN: tenloom-opt %t.onnx | filecheck %s
// RUN: tenloom run %t.onnx -i "x=[[[1,-2,3,-4]]]" | filecheck %s --check-prefix=OUT

// CHECK:      relay.func @main(%[[X:.*]]: !relay.tensor<[batch, length, 4], f32>)
// CHECK-NEXT:   %[[HEADS:.*]] = relay.reshape(%[[X]], newshape = [batch * length, 2, 2])
// CHECK-NEXT:   %[[ZERO:.*]] = relay.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT:   %[[Y:.*]] = relay.maximum(%[[HEADS]], %[[ZERO]])
// CHECK-NEXT:   relay.return %[[Y]]

// OUT:      float32[1, 2, 2]
// OUT-NEXT: [1.0, 0.0]
// OUT-NEXT: [3.0, 0.0]
