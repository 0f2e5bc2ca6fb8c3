"""Limits that several layers check, the command line before it imports anything heavy."""

MAX_THREADS = 1024
MAX_RETEST_TRIALS = 1_000_000
MAX_STEPPED_BODIES = 1_000_000  # in a Gymnasium vector: about a gigabyte
MAX_RECORDED_STEPS = 10_000_000  # in one trace: about a gigabyte
