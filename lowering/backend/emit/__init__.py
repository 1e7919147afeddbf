"""The `llvm` dialect as LLVM's text. Whatever is not understood is refused, never dropped."""
