"""Imports on first use, so that each command loads only the code that it runs.

A package's `__init__` gives type checkers the real imports, and Python a `__getattr__`:

    if TYPE_CHECKING:
        from prereg.commands import freeze as freeze
    else:
        __getattr__ = import_on_first_use(__name__)

Then `commands.freeze.freeze(workspace)` loads `commands/freeze.py` when that line first runs.
"""

from collections.abc import Callable, Mapping
from importlib import import_module


def import_on_first_use(package: str, sources: Mapping[str, str] = {}) -> Callable[[str], object]:
    """Return a `__getattr__` for the package, which imports the name that it is asked for.

    `sources` maps names to the modules that define them. Any other name is a submodule.
    """

    def get_attribute(name: str) -> object:
        if name in sources:
            return getattr(import_module(sources[name]), name)
        submodule = f"{package}.{name}"
        try:
            return import_module(submodule)
        except ModuleNotFoundError as error:
            if error.name != submodule:
                raise  # The submodule exists, but a library that it needs does not.
            raise AttributeError(f"module {package!r} has no attribute {name!r}") from None

    return get_attribute
