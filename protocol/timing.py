"""The pace at which a host talks to a robot."""

PERIOD_MS = 100  # of one control step, as in Salomon (1996)
PERIOD_S = PERIOD_MS / 1000
