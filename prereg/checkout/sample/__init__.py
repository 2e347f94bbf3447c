"""Counts a study's sample, and holds its looks and seals to the planned size."""
