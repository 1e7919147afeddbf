// Memrefs of unknown rank, views of views, the printing functions, and C's.
memref.global "private" @cube : memref<2x2x3xi32> = dense<[[[0, 1, 2], [3, 4, 5]], [[6, 7, 8], [9, 10, 11]]]>
memref.global "private" constant @scalar : memref<f64> = dense<2.5>
memref.global "private" constant @nibbles : memref<3xi4> = dense<[1, -3, 5]>
!view = memref<?x?xi32, strided<[?, ?], offset: ?>>
func.func private @printMemrefI32(memref<*xi32>) attributes {llvm.emit_c_interface}
func.func private @printMemrefF64(memref<*xf64>)
func.func private @hypot(f64, f64) -> f64
func.func private @putchar(i32) -> i32

func.func private @forget(%m: !view) -> memref<*xi32> {
  %any = memref.cast %m : !view to memref<*xi32>
  return %any : memref<*xi32>
}

func.func @main() {
  %c1 = index.constant 1
  %cube = memref.get_global @cube : memref<2x2x3xi32>
  %whole = memref.cast %cube : memref<2x2x3xi32> to memref<*xi32>
  call @printMemrefI32(%whole) : (memref<*xi32>) -> ()
  %face = memref.subview %cube[0, 1, 1] [2, 1, 2] [1, 1, 1]
      : memref<2x2x3xi32> to memref<2x2xi32, strided<[6, 1], offset: 4>>
  %view = memref.cast %face : memref<2x2xi32, strided<[6, 1], offset: 4>> to !view
  %any = call @forget(%view) : (!view) -> memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  %rank = memref.rank %any : memref<*xi32>
  %size = memref.dim %any, %c1 : memref<*xi32>
  %both = index.add %rank, %size
  vector.print %both : index
  %back = memref.cast %any : memref<*xi32> to !view
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %back
      : !view -> memref<i32>, index, index, index, index, index
  %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [2], strides: [%strides#0]
      : memref<i32> to memref<2xi32, strided<[?], offset: ?>>
  %tall = memref.expand_shape %again [[0, 1]] output_shape [2, 1]
      : memref<2xi32, strided<[?], offset: ?>> into memref<2x1xi32, strided<[?, ?], offset: ?>>
  %x = memref.load %again[%c1] : memref<2xi32, strided<[?], offset: ?>>
  vector.print %x : i32
  %shown = memref.cast %tall : memref<2x1xi32, strided<[?, ?], offset: ?>> to memref<*xi32>
  call @printMemrefI32(%shown) : (memref<*xi32>) -> ()

  %cell = memref.get_global @scalar : memref<f64>
  %point = memref.cast %cell : memref<f64> to memref<*xf64>
  call @printMemrefF64(%point) : (memref<*xf64>) -> ()
  %side = memref.load %cell[] : memref<f64>
  %length = call @hypot(%side, %side) : (f64, f64) -> f64
  %letter = arith.constant 65 : i32
  %put = call @putchar(%letter) : (i32) -> i32
  vector.print %length : f64

  %nibbles = memref.get_global @nibbles : memref<3xi4>
  %nibble = memref.load %nibbles[%c1] : memref<3xi4>
  %wide = arith.extui %nibble : i4 to i32
  vector.print %wide : i32
  %c23 = index.constant 23
  %digits:3 = affine.delinearize_index %c23 into (3, %both) : index, index, index
  %turned = affine.linearize_index [%digits#2, %digits#1, %digits#0] by (10, 10) : index
  vector.print %turned : index
  return
}
