"""Builds the wheel: maturin's module, and the `overhand` command, which holds the engine.

maturin builds a module or a program, but not both. It does ship whatever is in its `data` folder.
These settings give a quick, unoptimised build:

    pip wheel . -C command.build-args=--package=overhand -C maturin.build-args=--profile=dev
"""

import contextlib
import json
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None

# `tool.maturin.data` in pyproject.toml names the folder above this one.
SCRIPTS = Path("target/wheel-data/scripts")
SOURCES = ["pyproject.toml", "Cargo.*", "LICENSE-*", "crates", "docs/*.md", "python", "tests/parsers"]


def build_command(settings: Settings) -> Path:
    arguments = shlex.split((settings or {}).get("command.build-args", "--release --package overhand"))
    cargo = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics", *arguments]
    messages = map(json.loads, subprocess.run(cargo, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    programs = [Path(message["executable"]) for message in messages if message.get("executable")]
    return next(program for program in programs if program.name == "overhand")


@contextlib.contextmanager
def scripts(*programs: Path) -> Iterator[None]:
    """The folder goes afterwards, so that maturin alone fails, and never ships an old command."""
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    try:
        for program in programs:
            shutil.copy(program, SCRIPTS)
        yield
    finally:
        shutil.rmtree(SCRIPTS.parent)


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with scripts(build_command(config_settings)):
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with scripts(build_command(config_settings)):
        return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    with scripts():
        return str(maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings))


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """maturin's own would lack the command's crates."""

    def unless_built(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if entry.name.endswith(("/target", "/__pycache__", ".so")) else entry

    with tempfile.TemporaryDirectory() as folder:
        metadata = Path(folder, prepare_metadata_for_build_wheel(folder, config_settings))
        name = f"{metadata.stem}.tar.gz"
        with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
            archive.add(metadata / "METADATA", f"{metadata.stem}/PKG-INFO")
            for path in sorted(path for pattern in SOURCES for path in Path().glob(pattern)):
                archive.add(path, f"{metadata.stem}/{path}", filter=unless_built)
    return name
