"""The subcommands of `tenloom`, one to a module."""
