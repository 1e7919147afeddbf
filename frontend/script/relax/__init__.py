"""The Relax script: `R.function`, the names that it uses, and its printer."""
