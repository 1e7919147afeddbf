// RUN: tenloom-opt %s -p expand-ops --verify-roundtrip | filecheck %s

// CHECK-LABEL: @indices
// CHECK-NEXT:    %[[C3:.*]] = arith.constant 3 : index
// CHECK-NEXT:    %[[Q:.*]] = arith.ceildivui %n, %[[C3]]
// CHECK-NEXT:    arith.cmpi ult, %[[Q]], %n
func.func @indices(%n: index) -> i1 {
  %c3 = index.constant 3
  %q = index.ceildivu %n, %c3
  %less = index.cmp ult(%q, %n)
  return %less : i1
}

// CHECK-LABEL: @forall
// CHECK:         scf.parallel (%i, %j) = (%{{.*}}, %{{.*}}) to (%{{.*}}, %n)
// CHECK:           %[[ROW:.*]] = arith.muli %i, %n
// CHECK-NEXT:      arith.addi %[[ROW]], %j
func.func @forall(%m: memref<?xindex>, %n: index) {
  scf.forall (%i, %j) in (4, %n) {
    %at = affine.linearize_index disjoint [%i, %j] by (4, %n) : index
    memref.store %i, %m[%at] : memref<?xindex>
  }
  return
}

// A loop over tensors waits for tensor-bufferize.
// CHECK-LABEL: @unchanged
// CHECK-NEXT:    scf.forall (%i) in (2) shared_outs(%out = %x) -> (tensor<2xf32>) {
func.func @unchanged(%x: tensor<2xf32>, %one: tensor<1xf32>) -> tensor<2xf32> {
  %r = scf.forall (%i) in (2) shared_outs(%out = %x) -> (tensor<2xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  }
  return %r : tensor<2xf32>
}
