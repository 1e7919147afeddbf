; The float16 conversions that LLVM calls where a CPU has no instruction for them.
; It passes a float16 as a `%half`, which is the system's choice of type.

define float @__extendhfsf2(%half %value) {
  %narrow = bitcast %half %value to i16
  %bits = zext i16 %narrow to i32
  %magnitude = and i32 %bits, u0x7FFF
  %shifted = shl i32 %magnitude, 13
  ; Multiplying by 2^112 corrects the exponent's bias, and normalises a subnormal.
  %tiny = bitcast i32 %shifted to float
  %scaled = fmul float %tiny, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %special = or i32 %shifted, u0x7F800000
  %is_special = icmp uge i32 %magnitude, u0x7C00
  %unsigned = select i1 %is_special, i32 %special, i32 %finite
  %sign = and i32 %bits, u0x8000
  %moved_sign = shl i32 %sign, 16
  %signed = or i32 %unsigned, %moved_sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define double @__extendhfdf2(%half %value) {
  %single = call float @__extendhfsf2(%half %value)
  %result = fpext float %single to double
  ret double %result
}

; Rounds to nearest, with ties to even.
define %half @__truncdfhf2(double %value) {
  %magnitude = call double @llvm.fabs(double %value)
  %bits = bitcast double %magnitude to i64

  ; Doubles near 2^28 are as far apart as subnormal halves, so adding it does the rounding.
  %offset = fadd double %magnitude, 0x41B0000000000000
  %subnormal = bitcast double %offset to i64

  %kept = lshr i64 %bits, 42
  %is_odd = and i64 %kept, 1
  %rebiased = sub i64 %bits, u0x3F00000000000000
  %almost_half = add i64 %rebiased, u0x1FFFFFFFFFF
  %rounded = add i64 %almost_half, %is_odd
  %normal = lshr i64 %rounded, 42

  %is_subnormal = fcmp olt double %magnitude, 0x3F10000000000000
  %overflows = fcmp oge double %magnitude, 65520.0
  %is_nan = fcmp uno double %magnitude, 0.0
  %finite = select i1 %is_subnormal, i64 %subnormal, i64 %normal
  %ordered = select i1 %overflows, i64 u0x7C00, i64 %finite
  %wide = select i1 %is_nan, i64 u0x7E00, i64 %ordered

  %all_bits = bitcast double %value to i64
  %top = lshr i64 %all_bits, 48
  %sign = and i64 %top, u0x8000
  %signed = or i64 %wide, %sign
  %narrow = trunc i64 %signed to i16
  %result = bitcast i16 %narrow to %half
  ret %half %result
}

define %half @__truncsfhf2(float %value) {
  %double = fpext float %value to double
  %result = call %half @__truncdfhf2(double %double)
  ret %half %result
}
