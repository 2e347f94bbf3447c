"""The installed version. It has its own module, because reading it is slow."""

from importlib.metadata import version

__version__ = version("git-prereg")
