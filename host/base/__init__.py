"""What every other package builds on. Import its modules by name, to keep start-up quick."""
