"""Finds the files that a spec names."""
