"""The passes that choose algorithms."""

PASSES = {"use-winograd": "winograd:UseWinograd"}
