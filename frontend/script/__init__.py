"""Programs written as decorated Python functions, which are read and never called."""
