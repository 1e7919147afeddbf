"""Loading and calling compiled code. Nothing here imports xDSL or the compiler."""
