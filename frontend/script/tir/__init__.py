"""The TensorIR script: its vocabulary, its parser and its printer."""
