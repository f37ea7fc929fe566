"""How a dataset is run."""

import operator
import os
from collections.abc import Mapping
from typing import Literal, TypedDict

Path = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keywords that `read`, `Dataset.write` and `Dataset.records` all take. Later ones win.

    memory: the engine's budget, in bytes or as in "256M".
    threads: how many tasks, and so worker processes, run at once. The default is one for each core.
    reducers: how many reducers each shuffle has. One uses all of its machine's cores.
    executor: where tasks run.
    resume: keep finished work beside the output, so that a run after a failure does only the rest.
    scratch: a folder for scratch files, in place of TMPDIR.
    settings: any of the settings that `overhand settings` lists.
    progress: False hides the line that a terminal or a notebook shows.
    """

    memory: int | str
    threads: int
    reducers: int
    executor: Literal["local", "slurm", "yarn"]
    resume: bool
    scratch: Path
    settings: Mapping[str, object]
    progress: bool


SETTING_NAMES = {
    "memory": "overhand.memory",
    "threads": "overhand.threads",
    "reducers": "mapreduce.job.reduces",
    "executor": "overhand.executor",
    "resume": "overhand.resume",
    "scratch": "mapreduce.cluster.local.dir",
}


def merged(earlier: Options, later: Options) -> Options:
    for name in later:
        if name not in Options.__annotations__:
            raise TypeError(f"there is no option {name!r}; the options are {', '.join(Options.__annotations__)}")
    return {**earlier, **later, "settings": {**earlier.get("settings", {}), **later.get("settings", {})}}


def settings(options: Options) -> list[tuple[str, str]]:
    """The engine's name and text for each option. `None` stands for the default."""
    named = {SETTING_NAMES[name]: value for name, value in options.items() if name in SETTING_NAMES}
    pairs = [*options.get("settings", {}).items(), *named.items()]
    return [
        (name, str(value).lower() if isinstance(value, bool) else text(value))
        for name, value in pairs
        if value is not None
    ]


def text(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def os_string(path: Path) -> dict[str, list[int]]:
    """A path as the engine reads it from JSON, which cannot hold every file name as text."""
    return {"Unix": list(os.fsencode(path))}


def integer(name: str, value: int, least: int, most: int) -> int:
    if not least <= operator.index(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, and not {value}")
    return operator.index(value)
