"""Metrics and the comparison of two sides. Pure."""
