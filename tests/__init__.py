"""A regular package, so that no `tests` folder among the installed packages can hide it."""
