"""The rarer cases of encoding keys and values. The native module calls most of these."""

import dataclasses
import datetime
import json
import pickle
import reprlib
from collections.abc import Callable
from typing import Any

from . import _native

MICROSECOND = datetime.timedelta(microseconds=1)
EPOCH = datetime.datetime(1970, 1, 1)

# Each gives a subclass's instance as one of the class itself, whatever the subclass overrides.
BASE_VALUES: dict[type, Callable[[Any], object]] = {
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    bytes: lambda key: bytes(memoryview(key)),
    tuple: lambda key: tuple(tuple.__iter__(key)),
}


def type_name(value: object) -> str:
    kind = type(value)
    return kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"


def compares_as(key: object, base: Any) -> bool:
    kind: Any = type(key)
    return isinstance(key, base) and kind.__eq__ is base.__eq__ and kind.__lt__ is base.__lt__


def simplify_key(key: Any) -> tuple[int | None, object]:
    """A time as its kind and a number, or `None` and the plain value of a key such as a named tuple."""
    if compares_as(key, datetime.datetime):
        if key.utcoffset() is None:
            return 1, (key - EPOCH) // MICROSECOND
        return 2, (key - EPOCH.replace(tzinfo=datetime.timezone.utc)) // MICROSECOND
    if compares_as(key, datetime.date):
        return 0, key.toordinal()
    for base, value_of in BASE_VALUES.items():
        if compares_as(key, base):
            return None, value_of(key)
    raise TypeError(
        f"a key cannot be of the type {type_name(key)}; keys are None, bool, int, float, str, bytes, "
        "date, datetime and tuples of those" + (", so try tuple(key)" if isinstance(key, list) else "")
    )


def whole_record(record: object) -> object:
    """A key for `dedup`, which is equal where records are. Collections are tagged, since `[] != ()`."""
    if isinstance(record, tuple | list):
        return (int(isinstance(record, list)), *map(whole_record, record))
    if isinstance(record, dict):
        return (2, *sorted(_native.encode_key(whole_record(item)) for item in record.items()))
    if isinstance(record, set | frozenset):
        return (3, *sorted(_native.encode_key(whole_record(item)) for item in record))
    if dataclasses.is_dataclass(record):
        compared = [getattr(record, field.name) for field in dataclasses.fields(record) if field.compare]
        return (4, type_name(record), *map(whole_record, compared))
    return record


def as_pair(record: object) -> tuple[object, object]:
    if isinstance(record, tuple | list) and len(record) == 2:
        return record[0], record[1]
    raise TypeError(f"a record must be a pair (key, value) here, and not {reprlib.repr(record)}")


def dumps(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        # A local class or a lambda has no name to go by. This is slower, since it copies their code.
        import cloudpickle

        return bytes(cloudpickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def as_json_data(value: Any) -> object:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"a value of the type {type_name(value)} cannot be written")


to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=as_json_data).encode
from_json = json.JSONDecoder().decode


def as_fields(record: Any) -> dict[Any, Any]:
    """A plain tuple's fields are named 1, 2, 3..."""
    if isinstance(record, dict):
        return record
    if isinstance(record, tuple | list):
        return dict(zip(getattr(record, "_fields", None) or range(1, len(record) + 1), record, strict=True))
    if dataclasses.is_dataclass(record):
        return as_fields(as_json_data(record))
    raise TypeError(f"a table's record must be a dict, a tuple or a dataclass, and not {type_name(record)}")


def csv_row(record: object) -> object:
    """A `str` is a line that the user has formatted."""
    return record if type(record) is str else {str(name): csv_value(value) for name, value in as_fields(record).items()}


def csv_value(value: object) -> object:
    if value is None or type(value) in (str, float, bool):
        return value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str.__str__(value) if isinstance(value, str) else to_json(value)


def parquet_row(record: object) -> object:
    return {str(name): parquet_value(value) for name, value in as_fields(record).items()}


def parquet_value(value: Any) -> object:
    if value is None or type(value) in (str, float, bool, bytes):
        return value
    if type(value) is int:
        if not -(2**63) <= value < 2**63:
            raise OverflowError(f"{value} does not fit the 64 bits of a Parquet column")
        return value
    if isinstance(value, dict) or hasattr(value, "_fields"):
        return parquet_row(value)
    if isinstance(value, tuple | list):
        return [parquet_value(item) for item in value]
    base = next((base for base in BASE_VALUES if isinstance(value, base)), None)
    return parquet_value(BASE_VALUES[base](value) if base else as_json_data(value))
