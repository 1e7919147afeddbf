// Vector ops of several dimensions, each printed.
memref.global "private" @table : memref<3x4xf32> =
    dense<[[0.0, 1.0, 2.0, 3.0], [4.0, 5.0, 6.0, 7.0], [8.0, 9.0, 10.0, 11.0]]>
#dot = {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> ()>],
        iterator_types = ["reduction", "reduction"]}
#rows = {indexing_maps = [affine_map<(i, k) -> (k, i)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
         iterator_types = ["parallel", "reduction"]}
!v = vector<2x3xf32>

func.func private @row(%v: !v, %i: index) -> vector<3xf32> {
  %x = vector.extract %v[1, %i] : f32 from !v
  %w = vector.insert %x, %v[0, %i] : f32 into !v
  %r = vector.extract %w[0] : vector<3xf32> from !v
  return %r : vector<3xf32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pad = arith.constant -1.0 : f32
  %m = memref.get_global @table : memref<3x4xf32>
  %a = vector.transfer_read %m[%c0, %c1], %pad {in_bounds = [true, true]} : memref<3x4xf32>, !v
  %edge = vector.transfer_read %m[%c2, %c2], %pad : memref<3x4xf32>, !v
  vector.print %edge : !v
  %turned = vector.transfer_read %m[%c1, %c1], %pad {permutation_map = affine_map<(i, j) -> (j, i)>}
      : memref<3x4xf32>, !v
  vector.print %turned : !v
  %column = vector.transfer_read %m[%c0, %c2], %pad
      {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (0, i)>} : memref<3x4xf32>, !v
  vector.print %column : !v
  %mask = vector.create_mask %c1, %c2 : vector<2x3xi1>
  %some = vector.transfer_read %m[%c0, %c0], %pad, %mask : memref<3x4xf32>, !v
  vector.print %some : !v
  vector.transfer_write %a, %m[%c1, %c2] {permutation_map = affine_map<(i, j) -> (j, i)>} : !v, memref<3x4xf32>
  %all = vector.transfer_read %m[%c0, %c0], %pad : memref<3x4xf32>, vector<3x4xf32>
  vector.print %all : vector<3x4xf32>

  %r = call @row(%a, %c2) : (!v, index) -> vector<3xf32>
  vector.print %r : vector<3xf32>
  %pair = vector.from_elements %pad, %pad : vector<2xf32>
  %outer = vector.outerproduct %pair, %r, %a : vector<2xf32>, vector<3xf32>
  vector.print %outer : !v
  %scaled = vector.outerproduct %r, %pad : vector<3xf32>, f32
  vector.print %scaled : vector<3xf32>
  %total = vector.contract #dot %a, %edge, %pad : !v, !v into f32
  vector.print %total : f32
  %sums = vector.contract #rows %a, %pair, %r : !v, vector<2xf32> into vector<3xf32>
  vector.print %sums : vector<3xf32>
  %peaks = vector.multi_reduction <maximumf>, %edge, %pair [1] : !v to vector<2xf32>
  vector.print %peaks : vector<2xf32>
  %few = vector.constant_mask [2] : vector<3xi1>
  %product = vector.mask %few { vector.reduction <mul>, %r : vector<3xf32> into f32 } : vector<3xi1> -> f32
  vector.print %product : f32

  %cube = vector.broadcast %a : !v to vector<2x2x3xf32>
  %spun = vector.transpose %cube, [2, 0, 1] : vector<2x2x3xf32> to vector<3x2x2xf32>
  vector.print %spun : vector<3x2x2xf32>
  %part = vector.extract_strided_slice %all {offsets = [1, 1], sizes = [2, 2], strides = [1, 1]}
      : vector<3x4xf32> to vector<2x2xf32>
  %patched = vector.insert_strided_slice %part, %a {offsets = [0, 1], strides = [1, 1]} : vector<2x2xf32> into !v
  %flat = vector.shape_cast %patched : !v to vector<6xf32>
  %even, %odd = vector.deinterleave %flat : vector<6xf32> -> vector<3xf32>
  %swapped = vector.interleave %odd, %even : vector<3xf32> -> vector<6xf32>
  vector.print %swapped : vector<6xf32> punctuation <comma>
  vector.print str "100% of them\n"

  %gaps = arith.constant dense<[false, true, false, true, true, false]> : vector<6xi1>
  %spread = vector.expandload %m[%c0, %c1], %gaps, %flat : memref<3x4xf32>, vector<6xi1>, vector<6xf32> into vector<6xf32>
  vector.print %spread : vector<6xf32>
  vector.compressstore %m[%c0, %c0], %gaps, %swapped : memref<3x4xf32>, vector<6xi1>, vector<6xf32>
  %first = vector.load %m[%c0, %c0] : memref<3x4xf32>, vector<4xf32>
  vector.print %first : vector<4xf32>
  return
}
