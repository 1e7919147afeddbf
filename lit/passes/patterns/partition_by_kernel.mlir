// RUN: tenloom-opt %s -p 'apply-dpl{mode=partition}' | filecheck %s
// RUN: tenloom-opt %s -p 'apply-dpl{mode=partition}' | tenloom run - -i '[1, 2]' -i '[10, 30]' | filecheck %s --check-prefix=RESULT

dpl.pattern @add_negative by @difference {
  %a = dpl.wildcard
  %b = dpl.wildcard
  %negative = dpl.op "negative"(%b)
  %sum = dpl.op "add"(%a, %negative)
  dpl.match %sum
}

tir.func private @difference(%A: !tir.buffer<[n], f32>, %B: !tir.buffer<[n], f32>, %C: !tir.buffer<[n], f32>) {
  tir.for i to n {
    %a = tir.load %A[i] : !tir.buffer<[n], f32>
    %b = tir.load %B[i] : !tir.buffer<[n], f32>
    %c = arith.subf %a, %b : f32
    tir.store %c, %C[i] : !tir.buffer<[n], f32>
  }
}

// The kernel takes its inputs in the pattern's order, although the sum has them the other way.
// CHECK:      relay.func @main
// CHECK-NEXT:   %sum = dataflow.call_tir @difference(%y, %x)
// CHECK-NEXT:   relay.add(%sum, %sum)

// RESULT: [18.0, 56.0]
relay.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) {
  %negative = relay.negative(%x)
  %sum = relay.add(%negative, %y)
  %twice = relay.add(%sum, %sum)
  relay.return %twice
}
