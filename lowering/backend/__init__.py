"""From loops over memrefs to loaded machine code: affine, scf, cf, the llvm dialect, objects."""
