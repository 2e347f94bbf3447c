"""The beacon, the study's seed and the sequence of assignments. Nothing here touches git."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.collection import seeds as seeds
else:
    __getattr__ = import_on_first_use(__name__)
