"""Limits that the command line checks before it imports anything heavy."""

MAX_THREADS = 1024
MAX_RETEST_TRIALS = 1_000_000
MAX_RECORDED_STEPS = 10_000_000  # in one trace: about a gigabyte
