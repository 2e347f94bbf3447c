"""Finds what would leave a study's result open, before it is registered: `prereg check`."""
