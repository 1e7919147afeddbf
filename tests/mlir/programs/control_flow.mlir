// Tensors that pass through loops and branches. An old value must stay as it was.
!v = tensor<4xf32>
func.func @f(%x: !v, %y: !v) -> (!v, !v, !v, !v, tensor<2x2xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %sum = arith.addf %x, %y : !v
  %running = scf.for %i = %c1 to %c4 step %c1 iter_args(%t = %sum) -> (!v) {
    %before = arith.subi %i, %c1 : index
    %a = tensor.extract %t[%before] : !v
    %b = tensor.extract %sum[%i] : !v
    %s = arith.addf %a, %b : f32
    %next = tensor.insert %s into %t[%i] : !v
    scf.yield %next : !v
  }
  %first = tensor.extract %x[%c0] : !v
  %zero = arith.constant 0.0 : f32
  %positive = arith.cmpf ogt, %first, %zero : f32
  %chosen = scf.if %positive -> (!v) {
    %changed = tensor.insert %zero into %running[%c1] : !v
    scf.yield %changed : !v
  } else {
    scf.yield %y : !v
  }
  %ramp = tensor.generate %c4 {
  ^bb0(%i: index):
    %n = arith.index_cast %i : index to i32
    %g = arith.sitofp %n : i32 to f32
    tensor.yield %g : f32
  } : tensor<?xf32>
  %shape = arith.constant dense<2> : tensor<2xi32>
  %square = tensor.reshape %chosen(%shape) : (!v, tensor<2xi32>) -> tensor<2x2xf32>
  %other = tensor.insert %first into %square[%c1, %c1] : tensor<2x2xf32>
  return %sum, %running, %chosen, %x, %other, %ramp : !v, !v, !v, !v, tensor<2x2xf32>, tensor<?xf32>
}
