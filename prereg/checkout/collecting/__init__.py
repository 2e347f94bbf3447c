"""Runs the collection on record: `run` begins and ends each run through these modules."""
