"""The release's number, which the package's metadata reads too."""

__version__ = "0.1.0"
