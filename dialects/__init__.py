"""The dialects: what programs are made of, with their syntax and verifiers."""
