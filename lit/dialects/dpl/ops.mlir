// RUN: tenloom-opt %s --verify-roundtrip | filecheck %s

// CHECK-LABEL: dpl.pattern @leaves {
// CHECK-NEXT:    %any = dpl.wildcard
// CHECK-NEXT:    %x = dpl.wildcard "x" {may_alias}
// CHECK-NEXT:    %v = dpl.var "v"
// CHECK-NEXT:    %local = dpl.dataflow_var
// CHECK-NEXT:    %g = dpl.global "g"
// CHECK-NEXT:    %e = dpl.extern "e"
// CHECK-NEXT:    %c = dpl.constant
// CHECK-NEXT:    %zero = dpl.constant filled -0.0
// CHECK-NEXT:    %s = dpl.shape [n * 2, ?]
// CHECK-NEXT:    dpl.match %s
dpl.pattern @leaves {
  %any = dpl.wildcard
  %x = dpl.wildcard "x" {may_alias}
  %v = dpl.var "v"
  %local = dpl.dataflow_var
  %g = dpl.global "g"
  %e = dpl.extern "e"
  %c = dpl.constant
  %zero = dpl.constant filled -0.0
  %s = dpl.shape [2 * n, ?]
  dpl.match %s
}

// CHECK-LABEL: dpl.pattern @conditions by @kernel {
// CHECK:         %shaped = dpl.has_shape %x [4, ?]
// CHECK-NEXT:    %typed = dpl.has_type %x : tensor<?xf32>
// CHECK-NEXT:    %floats = dpl.has_dtype %x : f32
// CHECK-NEXT:    %marked = dpl.has_attr %x("a b" = [1, size(n + 1)], c = attr(2 : i32), d = none, e = %y)
// CHECK-NEXT:    %same = dpl.same_shape %x as %y, %typed
// CHECK-NEXT:    %once = dpl.one_user %x
// CHECK-NEXT:    %named = dpl.named "it" %x
// CHECK-NEXT:    %not = dpl.not %x
// CHECK-NEXT:    %or = dpl.or %x, %y
// CHECK-NEXT:    %and = dpl.and %x, %y
// CHECK-NEXT:    %dominator = dpl.dominates %x, %y, %or
dpl.pattern @conditions by @kernel {
  %x = dpl.wildcard
  %y = dpl.wildcard
  %shaped = dpl.has_shape %x [4, ?]
  %typed = dpl.has_type %x : tensor<?xf32>
  %floats = dpl.has_dtype %x : f32
  %marked = dpl.has_attr %x("a b" = [1, size(n + 1)], c = attr(2 : i32), d = none, e = %y)
  %same = dpl.same_shape %x as %y, %typed
  %once = dpl.one_user %x
  %named = dpl.named "it" %x
  %not = dpl.not %x
  %or = dpl.or %x, %y
  %and = dpl.and %x, %y
  %dominator = dpl.dominates %x, %y, %or
  dpl.match %dominator
}

// CHECK-LABEL: dpl.pattern @structures by "registered" {
// CHECK:         %add = dpl.operator "add"
// CHECK-NEXT:    %call = dpl.call %add(%x, ...)
// CHECK-NEXT:    %tir = dpl.op "dataflow.call_tir"(..., callee = "f")
// CHECK-NEXT:    %t = dpl.tuple unordered(%x, %call)
// CHECK-NEXT:    %u = dpl.tuple(...)
// CHECK-NEXT:    %last = dpl.item %t[-1]
// CHECK-NEXT:    %some = dpl.item %u[?]
// CHECK-NEXT:    %f = dpl.function %call(%x)
// CHECK-NEXT:    %if = dpl.if %x, %last, %some
// CHECK-NEXT:    %let = dpl.let %x, %f, %if
dpl.pattern @structures by "registered" {
  %x = dpl.wildcard
  %add = dpl.operator "add"
  %call = dpl.call %add(%x, ...)
  %tir = dpl.op "dataflow.call_tir"(..., callee = "f")
  %t = dpl.tuple unordered(%x, %call)
  %u = dpl.tuple(...)
  %last = dpl.item %t[-1]
  %some = dpl.item %u[?]
  %f = dpl.function %call(%x)
  %if = dpl.if %x, %last, %some
  %let = dpl.let %x, %f, %if
  dpl.match %let
}

// CHECK-LABEL: dpl.pattern @rule priority 2 {
// CHECK:         dpl.used_by %x, %a index 0
// CHECK-NEXT:    dpl.only_used_by %a, %b
// CHECK-NEXT:    dpl.match_graph %b {
// CHECK-NEXT:      %two = dpl.number 2 like %x
// CHECK-NEXT:      %new = dpl.build "multiply"(%x, %two)
// CHECK-NEXT:      %call = dpl.build "dataflow.call_dps_packed"(%new, callee = "f") : tensor<4xf32>
// CHECK-NEXT:      dpl.replace %a with %new, %b with %call
dpl.pattern @rule priority 2 {
  %x = dpl.wildcard
  %a = dpl.wildcard
  %b = dpl.wildcard
  dpl.used_by %x, %a index 0
  dpl.only_used_by %a, %b
  dpl.match_graph %b {
    %two = dpl.number 2 like %x
    %new = dpl.build "multiply"(%x, %two)
    %call = dpl.build "dataflow.call_dps_packed"(%new, callee = "f") : tensor<4xf32>
    dpl.replace %a with %new, %b with %call
  }
}
