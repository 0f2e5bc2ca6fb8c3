"""Controllers, fitness, recovery and random streams, shared by the batch and the wire."""
