"""C++ to LLVM's text, with the system's clang."""

from ..driver.adapters.files import create_llvm

__all__ = ["create_llvm"]
