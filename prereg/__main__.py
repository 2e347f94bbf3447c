"""Lets `python -m prereg` run the command."""

from prereg.cli import main

main()
