"""A digest of a job's code, by which a resume knows whether finished work still holds."""

import ast
import contextlib
import hashlib
import importlib.machinery
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path


def digest(pickled: bytes, class_ids: list[str], names: set[str]) -> str:
    """A pickle only names what is in modules, so the files of the user's own modules count too."""
    for class_id in class_ids:
        pickled = pickled.replace(class_id.encode(), b"")
    hasher = hashlib.sha256(pickled)
    for file in sorted(own_files(names)):
        hasher.update(file.read_bytes())
    return hasher.hexdigest()


def own_files(names: set[str]) -> set[Path]:
    """The modules outside Python's installation that are loaded or have these names, and all that those import."""
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    folders = [folder for folder in sys.path if isinstance(folder, str) and not folder.startswith(installed)]
    loaded = [getattr(module, "__file__", None) for name, module in list(sys.modules.items()) if name != "__main__"]
    unread = [Path(file) for file in loaded if isinstance(file, str) and not file.startswith(installed)]
    unread += module_files(names, folders)
    found: set[Path] = set()
    while unread:
        file = unread.pop()
        if file not in found and file.is_file():
            found.add(file)
            unread += module_files(imported_names(file), folders)
    return found


def module_files(names: Iterable[str], folders: list[str]) -> Iterator[Path]:
    """A package stands for all of its source files. Nothing is imported."""
    for name in names:
        if spec := importlib.machinery.PathFinder.find_spec(name.partition(".")[0], folders):
            yield from [Path(spec.origin)] if spec.origin else []
            for folder in spec.submodule_search_locations or []:
                yield from Path(folder).rglob("*.py")


def imported_names(file: Path) -> Iterator[str]:
    # A compiled module, or a broken one, imports nothing that can be found so.
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module
