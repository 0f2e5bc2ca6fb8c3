"""Evolve robot controllers, on a Khepera or in simulation."""
