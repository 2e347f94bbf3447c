"""Gives units their places in the sequence, in one checkout and among several."""
