"""The simulated robot: arenas, body and sensors, batched trials and the firmware."""
