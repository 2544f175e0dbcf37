"""Intervals and tests: one mechanism for every formula."""
