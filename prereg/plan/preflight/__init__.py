"""Tries a plan before there are data.

The *synthetic rows* have the shape of the design. A *simulation* draws outcomes for them and runs
the registered tests. The *preflight* is the whole trial: simulations, and malformed tables.
"""
