"""Carries the user's functions to the workers."""

import base64
import io
import linecache
import os
import pickle
import re
import sys
import types
from collections.abc import Callable
from typing import Any

import cloudpickle

from ._digest import digest
from ._stage import Stage


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the classes that workers cannot import, and keeps what tracebacks need."""

    def __init__(self, file: io.BytesIO, unimportable: set[str]) -> None:
        super().__init__(file)
        self.unimportable = unimportable
        self.classes: list[type] = []
        # cloudpickle gives each class that it copies a random id.
        self.class_ids: list[str] = []
        self.file_names: set[str] = set()
        # Among them are the modules that functions import when they are called.
        self.names: set[str] = set()

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, types.CodeType):
            self.names.update(value.co_names)
            # cloudpickle leaves out the name of the code's file.
            self.file_names.add(value.co_filename)
            return make_code, (*self.dispatch_table[types.CodeType](value), value.co_filename)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple):
            self.class_ids += [it for it in reduced[1] if isinstance(it, str) and re.fullmatch("[0-9a-f]{32}", it)]
            is_global = getattr(sys.modules.get(value.__module__), value.__qualname__, None) is value
            if is_global and value.__module__ in self.unimportable:
                self.classes.append(value)
        return reduced


def make_code(make: Callable[..., types.CodeType], arguments: tuple[object, ...], file_name: str) -> types.CodeType:
    return make(*arguments).replace(co_filename=file_name)


def dump(stages: list[Stage], *, with_digest: bool) -> tuple[str, str]:
    """The stages as text, and a digest that is the same in each run of the same program."""
    # A worker that imported a module which is running this job would run the job again.
    running = [module for name, module in list(sys.modules.items()) if is_being_imported(name, module)]
    running = [module for module in running if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    file = io.BytesIO()
    pickler = Pickler(file, {"__main__", *(module.__name__ for module in running)})
    for module in running:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickler.dump(stages)
        pickler.dump(list(pickler.classes))
    except (TypeError, pickle.PicklingError) as error:
        raise TypeError(
            f"a function, or something that it uses, cannot be sent to a worker process: {error}"
        ) from error
    finally:
        for module in running:
            cloudpickle.unregister_pickle_by_value(module)
    code_digest = digest(file.getvalue(), pickler.class_ids, pickler.names) if with_digest else ""
    # A notebook's cells are in no file.
    pickler.dump({name: linecache.getlines(name) for name in pickler.file_names if not os.path.isfile(name)})
    return base64.b64encode(file.getvalue()).decode(), code_digest


def is_being_imported(name: str, module: object) -> bool:
    # A module that is loaded lazily has another type, and would wake if it were looked at.
    spec = vars(module).get("__spec__") if type(module) is types.ModuleType else None
    return getattr(spec, "_initializing", False) and getattr(spec, "name", None) == name


def load(code: bytes) -> list[Stage]:
    unpickler = pickle.Unpickler(io.BytesIO(base64.b64decode(code)))
    stages: list[Stage] = unpickler.load()
    # With the classes under the caller's names, their instances pickle by name in both directions.
    for kind in unpickler.load():
        setattr(sys.modules.setdefault(kind.__module__, types.ModuleType(kind.__module__)), kind.__qualname__, kind)
    for name, lines in unpickler.load().items():
        linecache.cache[name] = (0, None, lines, name)
    return stages
