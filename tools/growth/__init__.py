"""Requests of any size, for the benchmark of growth and the tests of limits."""
