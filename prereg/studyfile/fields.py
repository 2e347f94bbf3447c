"""Typed access to a TOML table, with errors that name the key."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from typing import Any, TypeVar

T = TypeVar("T")
MAX_TOML_BYTES = 16 * 2**20
_NAMES = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


class Fields:
    """Every method raises ValueError with a sentence fit for the user."""

    def __init__(self, table: Mapping[str, Any], prefix: str = "") -> None:
        self.raw = table
        self._prefix = prefix
        self._known: list[str] = []

    @classmethod
    def parse(cls, data: bytes) -> Fields:
        if len(data) > MAX_TOML_BYTES:
            raise ValueError(f"it is larger than {MAX_TOML_BYTES >> 20} MiB")
        try:
            return cls(tomllib.loads(data.decode("utf-8-sig")))
        except UnicodeDecodeError:
            raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
        except RecursionError:
            raise ValueError("its values are nested too deeply") from None
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None

    def wrong(self, key: str, why: str) -> ValueError:
        return ValueError(f"`{self._prefix}{key}` {why}")

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        self._known.append(key)
        value = self.raw.get(key, default)
        if value is None:
            self._refuse_misspelling(key)
            raise self.wrong(key, "is missing")
        if type(value) is not kind:
            raise self.wrong(key, f"must be {_NAMES[kind]}")
        return value

    def texts(self, key: str, *, required: bool = False) -> tuple[str, ...]:
        if isinstance(self.raw.get(key), str):
            raise self.wrong(key, f'must be a list, as in {key} = ["..."]')
        values: list[Any] = self.get(key, list, None if required else [])
        if not all(isinstance(value, str) and value for value in values):
            raise self.wrong(key, "must list text in quotes, none of it empty")
        if required and not values:
            raise self.wrong(key, "is empty")
        return tuple(values)

    def text_table(self, key: str) -> dict[str, str]:
        table = self.table(key)
        return {name: table.get(name, str) for name in table.raw}

    def table(self, key: str) -> Fields:
        return Fields(self.get(key, dict, {}), f"{self._prefix}{key}.")

    def tables(self, key: str) -> list[Fields]:
        values: list[Any] = self.get(key, list, [])
        if not all(isinstance(value, dict) for value in values):
            raise self.wrong(key, "must be a list of tables")
        return [Fields(value, f"{self._prefix}{key}.") for value in values]

    def refuse_unknown(self) -> None:
        for key in self.raw:
            if key not in self._known:
                raise self.wrong(
                    key,
                    f"is not a known key; the keys here are {', '.join(dict.fromkeys(self._known))}",
                )

    def _refuse_misspelling(self, key: str) -> None:
        from difflib import get_close_matches

        for near in get_close_matches(
            key, [name for name in self.raw if name not in self._known], 1, 0.75
        ):
            raise self.wrong(near, f"is not a known key, and `{self._prefix}{key}` is missing")
