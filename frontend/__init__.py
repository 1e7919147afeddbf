"""The ways a program enters the compiler: builders, scripts, text and imported models."""
