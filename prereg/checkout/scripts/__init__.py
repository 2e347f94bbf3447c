"""Runs a study's own command so that nothing unregistered can steer it."""
