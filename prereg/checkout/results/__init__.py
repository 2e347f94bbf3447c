"""Computes a plan's results again, and what they would otherwise have been."""
