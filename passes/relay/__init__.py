"""Type inference, and the passes that work on the language rather than on its operators."""
