"""Displays. They read what was recorded, and never delay the work."""
