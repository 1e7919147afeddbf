"""The passes that give kernels their default schedules."""

PASSES = {
    "auto-schedule": "auto_schedule_pass:AutoSchedule",
    "fold-weight-packing": "weight_packing:FoldWeightPacking",
}
