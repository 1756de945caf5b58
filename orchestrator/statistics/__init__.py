"""Intervals and tests, for any metric."""
