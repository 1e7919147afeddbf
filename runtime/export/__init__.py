"""Models as shared libraries and object files, for programs in C and C++."""
