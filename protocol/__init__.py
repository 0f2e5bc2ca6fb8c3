"""The Khepera serial protocol, with no I/O."""
