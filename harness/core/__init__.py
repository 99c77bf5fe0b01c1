"""Frozen types, errors and the parallel map that every other package shares."""
