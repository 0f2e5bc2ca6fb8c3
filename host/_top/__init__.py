"""Evolve robot controllers, on a Khepera or in simulation."""

__version__ = "0.1.0"
