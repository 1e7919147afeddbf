"""The pass that uses a tuning log."""

PASSES = {"apply-tuning-log": "apply_log:ApplyTuningLog"}
