// RUN: grep -v '^//' %s | grep . > %t
// RUN: tenloom-opt %s --place-on-device --convert-to-llvm --gpu-to-llvm --lower-to-llvm \
// RUN:   | diff %t -

// The last conversions leave their own output alone.
builtin.module {
  llvm.func @twice(%x: i64) -> i64 {
    %y = llvm.add %x, %x : i64
    llvm.return %y : i64
  }
}
