"""The pass that applies schedules."""

PASSES = {"apply-schedule": "apply:ApplySchedule"}
