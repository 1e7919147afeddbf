"""Fetching a file once."""

from ..driver.adapters.files import download_testdata

__all__ = ["download_testdata"]
