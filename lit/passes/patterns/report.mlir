// RUN: tenloom-opt %s -p 'apply-dpl{mode=report}' | filecheck %s --check-prefixes=CHECK,REPORT
// RUN: tenloom-opt %s -p 'apply-dpl{mode=explain}' | filecheck %s --check-prefixes=CHECK,EXPLAIN

// CHECK:      @biased matches relay.add (%sum) at {{.*}}report.mlir:{{[0-9]+}}:12
// CHECK-NEXT:   %a = the variable %x
// CHECK-NEXT:   %b = the variable %w
// CHECK-NEXT:   %bias = relay.constant (%c)
// CHECK-NEXT:   %product = relay.matmul (%m)
// CHECK-NEXT:   %root = relay.add (%sum)
// CHECK-NEXT: @biased has 1 match
dpl.pattern @biased {
  %a = dpl.wildcard
  %b = dpl.wildcard
  %bias = dpl.constant
  %product = dpl.op "matmul"(%a, %b)
  %root = dpl.op "add"(%product, %bias)
  dpl.match %root {
    dpl.replace %root with %product
  }
}

// REPORT-NEXT:  @dense_relu has 0 matches
// EXPLAIN-NEXT: @dense_relu has no match: the nearest candidate is relay.nn.relu (%out)
// EXPLAIN-NEXT:   expected: nn.dense(...)
// EXPLAIN-NEXT:   found:    relay.add (%sum)
dpl.pattern @dense_relu {
  %dense = dpl.op "nn.dense"(...)
  %relu = dpl.op "nn.relu"(%dense)
  dpl.match %relu
}

// REPORT-NEXT:  @private_product has 0 matches
// EXPLAIN-NEXT: @private_product has no match: the nearest candidate is relay.matmul (%m)
// EXPLAIN-NEXT:   expected: matmul(...) >> add(...)
// EXPLAIN-NEXT:   found:    relay.matmul (%m) also leaves the block
dpl.pattern @private_product {
  %product = dpl.op "matmul"(...)
  %sum = dpl.op "add"(...)
  dpl.only_used_by %product, %sum
  dpl.match_graph
}

// Nothing is rewritten.
// CHECK-LABEL: dataflow.func @main
// CHECK:         %sum = relay.add(%c, %m)
dataflow.func @main(%x: tensor<4x4xf32>, %w: tensor<4x4xf32>) {
  %y, %z = dataflow.block {
    %c = relay.constant dense<1.0> : tensor<4xf32>
    %m = relay.matmul(%x, %w)
    %sum = relay.add(%c, %m)
    %out = relay.nn.relu(%sum)
    dataflow.output %out, %m
  }
  relay.return %y
}
