"""Preregister, blind and seal a study in git, so that anyone can check it from a clone."""

TYPE_CHECKING = False  # not from `typing`: every hook and command would pay for that import
if TYPE_CHECKING:
    from prereg.api import *  # noqa: F403
    from prereg.model.errors import *  # noqa: F403
else:

    def __getattr__(name):
        from importlib import import_module

        for module in ("prereg.model.errors", "prereg.api"):
            if name in import_module(module).__all__:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'prereg' has no attribute {name!r}")
