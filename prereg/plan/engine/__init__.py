"""Runs a plan on tables, in exact arithmetic. `analysis.py` lists the steps."""
