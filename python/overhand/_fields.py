"""Keys that are fields' names, on records that are in Python. On a table's own records, the table commands do this."""

import datetime
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._encoding import as_fields
from ._native import Descending

KeyFunction = Callable[[Any], Any]
Names = tuple[str, ...]
SPEC = re.compile(
    r"(?P<name>.+?)(?P<before>:desc|:asc)?(?::(?P<kind>text|num|date)|:date=(?P<format>.*?))?(?P<after>:desc|:asc)?",
    re.DOTALL | re.IGNORECASE,
)


def checked(key: object) -> KeyFunction | Names:
    """A function, or some names."""
    if callable(key):
        return key
    names = [key] if isinstance(key, str) else key
    if isinstance(names, tuple | list) and names and all(name and isinstance(name, str) for name in names):
        return tuple(names)
    raise TypeError(f"a key is a function, a field's name or a list of names, and not {key!r}")


@dataclass(frozen=True)
class Field:
    """`NAME[:text|num|date[=FORMAT]][:desc]`"""

    name: str
    kind: str | None
    date_format: str | None
    is_descending: bool

    @staticmethod
    def parse(spec: str) -> "Field":
        parts = SPEC.fullmatch(spec)
        assert parts, "any text that is not empty is at least a name"
        kind = "date" if parts["format"] else parts["kind"] and parts["kind"].lower()
        direction = parts["after"] or parts["before"] or ""
        return Field(parts["name"], kind, parts["format"], direction.lower() == ":desc")

    def __str__(self) -> str:
        kind = f":date={self.date_format}" if self.date_format else f":{self.kind}" if self.kind else ""
        return self.name + kind + (":desc" if self.is_descending else "")

    def value(self, record: Any) -> Any:
        try:
            value = record[self.name]
        except (KeyError, TypeError):
            value = self.find(record)
        return value if self.kind is None or value is None else self.convert(value)

    def sort_key(self, record: Any) -> Any:
        value = self.value(record)
        # `None` comes last in either direction.
        return Descending(value) if self.is_descending and value is not None else value

    def find(self, record: Any) -> Any:
        """Follows `a.b` through dicts and attributes."""
        if isinstance(record, str):
            raise TypeError("lines have no fields; give a function as the key, or a format to read") from None
        for part in self.name.split("."):
            if record is None:
                break
            try:
                record = record[part] if isinstance(record, Mapping) else getattr(record, part)
            except (KeyError, AttributeError):
                raise KeyError(f"the record has no field {self.name!r}") from None
        return record

    def convert(self, value: Any) -> Any:
        if self.kind == "text":
            return str(value)
        if isinstance(value, str) and not value.strip():
            return None
        if self.kind == "num":
            return parse_number(value) if isinstance(value, str) else value
        text = str(value).strip()
        if self.date_format and isinstance(value, str | int):
            time = datetime.datetime.strptime(text, self.date_format)
        else:
            time = datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
        return time if time.tzinfo else time.replace(tzinfo=datetime.timezone.utc)


def parse_number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        return float(text)


def function(key: KeyFunction | Names, *, for_sorting: bool = False) -> KeyFunction:
    if callable(key):
        return key
    parts = [field.sort_key if for_sorting else field.value for field in map(Field.parse, key)]
    return parts[0] if len(parts) == 1 else functools.partial(all_of, parts)


def all_of(parts: Sequence[KeyFunction], record: Any) -> tuple[Any, ...]:
    return tuple([part(record) for part in parts])


def reversed_names(names: Names) -> Names:
    fields = map(Field.parse, names)
    return tuple(str(Field(it.name, it.kind, it.date_format, not it.is_descending)) for it in fields)


def join_key(fields: Sequence[Field], side: int, is_csv: bool, record: Any) -> tuple[Any, ...]:
    """`None` matches nothing, nor does an empty field of CSV, so such a key differs from side to side. It sorts last."""
    key = tuple([field.value(record) for field in fields])
    return (None, side) if None in key or is_csv and "" in key else key


def merge(shared: Names, pair: tuple[Any, Any]) -> dict[str, Any]:
    """The left fields, then the right ones. A `shared` key field appears once, and other clashes get a suffix."""
    left, right = (as_fields(side) if side is not None else {} for side in pair)
    merged = dict(left)
    for name, value in right.items():
        if name in left:
            if name in shared:
                continue
            while name in merged or name in right:
                name = f"{name}_right"
        merged[name] = value
    return merged
