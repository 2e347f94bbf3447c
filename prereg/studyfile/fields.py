"""Gives typed access to a TOML table, with errors that name the key."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

T = TypeVar("T")
MAX_TOML_BYTES = 16 * 2**20
_TYPE_NAMES = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


class Fields:
    """One table of a study file. Its methods raise ValueError with a sentence fit for the user.

    It remembers the keys that were asked for, so that `refuse_unknown` can refuse the rest.
    """

    def __init__(self, table: Mapping[str, Any], prefix: str = "") -> None:
        self.raw = table
        self._prefix = prefix
        self._known: list[str] = []

    @classmethod
    def parse(cls, data: bytes) -> Fields:
        """Return the top table of a TOML file."""
        if len(data) > MAX_TOML_BYTES:
            raise ValueError(f"it is larger than {MAX_TOML_BYTES // 2**20} MiB")
        try:
            return cls(tomllib.loads(data.decode("utf-8-sig")))
        except UnicodeDecodeError:
            raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
        except RecursionError:
            raise ValueError("its values are nested too deeply") from None
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None

    def wrong(self, key: str, why: str) -> ValueError:
        """Return an error whose sentence is the key's full name, followed by `why`."""
        return ValueError(f"`{self._prefix}{key}` {why}")

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """Return a value of exactly this type. Without a default, the key is required."""
        self._known.append(key)
        value = self.raw.get(key, default)
        if value is None:
            self._refuse_misspelling(key)
            raise self.wrong(key, "is missing")
        if type(value) is not kind:  # `isinstance` would take `true` for a whole number.
            raise self.wrong(key, f"must be {_TYPE_NAMES[kind]}")
        return value

    def texts(self, key: str, *, required: bool = False) -> tuple[str, ...]:
        """Return a list of texts, none of them empty. A required list must hold at least one."""
        if isinstance(self.raw.get(key), str):
            raise self.wrong(key, f'must be a list, as in {key} = ["..."]')
        values: list[Any] = self.get(key, list, None if required else [])
        for value in values:
            if not isinstance(value, str) or not value:
                raise self.wrong(key, "must list text in quotes, none of it empty")
        if required and not values:
            raise self.wrong(key, "is empty")
        return tuple(values)

    def text_table(self, key: str) -> dict[str, str]:
        """Return a table whose keys are the user's own, and whose values are all text."""
        table = self.table(key)
        return {name: table.get(name, str) for name in table.raw}

    def table(self, key: str) -> Fields:
        """Return a table inside this one, which is empty if the key is absent."""
        return Fields(self.get(key, dict, {}), f"{self._prefix}{key}.")

    def tables(self, key: str) -> list[Fields]:
        """Return a list of tables, which is empty if the key is absent."""
        values: list[Any] = self.get(key, list, [])
        tables = []
        for value in values:
            if not isinstance(value, dict):
                raise self.wrong(key, "must be a list of tables")
            tables.append(Fields(value, f"{self._prefix}{key}."))
        return tables

    def refuse_unknown(self) -> None:
        """Raise an error if the table has a key that nothing has asked for."""
        unknown = self._unknown()
        if unknown:
            known = ", ".join(dict.fromkeys(self._known))
            raise self.wrong(unknown[0], f"is not a known key; the keys here are {known}")

    def _refuse_misspelling(self, key: str) -> None:
        """Raise an error if the table has a key that looks like this missing one."""
        similar = get_close_matches(key, self._unknown(), n=1, cutoff=0.75)
        if similar:
            why = f"is not a known key, and `{self._prefix}{key}` is missing"
            raise self.wrong(similar[0], why)

    def _unknown(self) -> list[str]:
        return [key for key in self.raw if key not in self._known]
