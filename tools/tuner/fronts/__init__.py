"""The one tuner and its log, under the names of TVM's three."""
