"""`relax.frontend.nn`: models written as classes of layers, and exported as Relax."""
