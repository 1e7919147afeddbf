"""Where a search records its trials."""

from ..tools.tuner.fronts.autotvm import LogToFile as log_to_file
from ..tools.tuner.fronts.counted import Ignored as progress_bar

__all__ = ["log_to_file", "progress_bar"]
