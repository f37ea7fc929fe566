"""Describes a dataset to the engine, which plans and runs it.

Verbs with names alone, straight on files, are table commands. The rest is one pipeline, in which the
functions between two shuffles are one stage.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from . import _code, _encoding, _fields, _options, _stage
from ._engine import Engine
from ._nodes import Apply, Dedup, Group, Join, Node, Read, Reduce, Shuffle, Sort, Step
from ._options import os_string
from ._results import Result
from ._stage import Sink, Stage

# The engine's description of some files, which this module only passes on.
Source = dict[str, Any]

# A worker must find modules, this package too, where the caller does.
WORKER = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from overhand._worker import main; main()"
TABLE_ROWS = {"Csv": _encoding.csv_row, "Tsv": _encoding.csv_row, "Parquet": _encoding.parquet_row}


@dataclass(frozen=True)
class Flow:
    """One of the engine's nodes, and the start of a stage that is yet to be applied to it."""

    node: int
    stage: Stage = field(default_factory=Stage)

    def then(self, transform: _stage.Transform) -> "Flow":
        return Flow(self.node, replace(self.stage, transforms=(*self.stage.transforms, transform)))


class Run:
    def __init__(self, engine: Engine, last: Node) -> None:
        self.engine = engine
        self.last = last
        self.users: Counter[Node] = Counter()
        unvisited = [last]
        while unvisited:
            for node in unvisited.pop().inputs:
                self.users[node] += 1
                unvisited += [node] * (self.users[node] == 1)
        self.sources: dict[Node, Source | None] = {}
        self.shared: dict[Node, Flow] = {}
        self.nodes: list[dict[str, Any]] = []
        self.stages: list[Stage] = []

    def for_iteration(self) -> Result:
        self.engine.start(None)
        flow = self.flow(self.last)
        # Even records straight from files go through a worker, which can name a broken one's place.
        self.close(flow, is_needed=self.source(self.last) is not None)
        return self.run_pipeline()

    def write(self, output: dict[str, Any]) -> Result:
        wanted = self.engine.start(output)
        if command := self.table_command(self.last):
            found = format_of(command["inputs"][0][0])
            if (
                found == (wanted or ("Lines" if found == "Lines" else "JsonLines"))
                or found == "Parquet"
                and wanted != "Lines"
            ):
                return Result(self.engine.request({"Table": {**command, "is_last": True}}))
        flow = self.flow(self.last)
        if wanted in TABLE_ROWS:
            self.close(flow.then(partial(_stage.map_records, TABLE_ROWS[wanted])))
        elif not self.source(self.last):
            self.close(flow, _stage.send_text)
        return self.run_pipeline()

    def run_pipeline(self) -> Result:
        resumes = dict(_options.settings(self.engine.options)).get("overhand.resume", "false").lower() != "false"
        code, digest = _code.dump(self.stages, with_digest=resumes)
        paths = [path for path in sys.path if isinstance(path, str)]
        arguments = [os_string(argument) for argument in ["-c", WORKER, *paths]]
        launch = {"program": os_string(sys.executable), "arguments": arguments, "code": code}
        return Result(self.engine.request({"Pipeline": {"nodes": self.nodes, "launch": launch, "code_digest": digest}}))

    def source(self, node: Node) -> Source | None:
        """The files that hold the node's records, if it is read or comes from a table command, which runs now."""
        if node not in self.sources:
            if isinstance(node, Read):
                self.sources[node] = self.engine.request({"Resolve": node.request})
            else:
                command = self.table_command(node)
                self.sources[node] = command and self.engine.request({"Table": {**command, "is_last": False}})
        return self.sources[node]

    def is_from_csv(self, node: Node) -> bool:
        while node.inputs:
            node = node.inputs[0]
        return format_of(self.source(node) or {}) in ("Csv", "Tsv")

    def table_command(self, node: Node) -> dict[str, Any] | None:
        verb: object
        match node:
            case Sort(key=tuple(names)):
                verb, fields = "Sort", [names]
            case Dedup(key=tuple(names)):
                verb, fields = {"Dedup": {"keep_last": node.keep_last}}, [names]
            case Shuffle():
                verb, fields = {"Shuffle": {"seed": node.seed}}, [()]
            case Join(keys=(tuple(left), tuple(right))):
                verb, fields = {"Join": node.kind}, [left, right]
            case _:
                return None
        sources = [source for source in map(self.source, node.inputs) if source]
        if len(sources) < len(node.inputs) or sources[0]["options"] != sources[-1]["options"]:
            return None
        if fields[0] and format_of(sources[0]) == "Lines":
            # A worker refuses the first line, if there is one.
            return None
        return {"verb": verb, "inputs": list(zip(sources, fields, strict=True))}

    def flow(self, node: Node) -> Flow:
        if source := self.source(node):
            return Flow(self.add({"Read": source}))
        if node not in self.shared:
            flow = self.flow(node.inputs[0]).then(node.transform) if isinstance(node, Apply) else self.step(node)
            if self.users[node] <= 1:
                return flow
            self.shared[node] = Flow(self.close(flow))
        return self.shared[node]

    def step(self, node: Node) -> Flow:
        assert isinstance(node, Step)

        def shuffle(verb: object, *sinks: Sink) -> int:
            inputs = [self.close(self.flow(input), sink) for input, sink in zip(node.inputs, sinks, strict=True)]
            return self.add(verb, inputs, node.name)

        def keyed(key: _fields.KeyFunction, *, reverse: bool = False) -> Sink:
            return partial(_stage.send_keyed, key, reverse)

        match node:
            case Reduce():
                groups = shuffle({"Group": {"is_ordered": False}}, partial(_stage.send_folded, node.fold))
                return Flow(groups, Stage(partial(_stage.FoldedSource, node.fold)))
            case Group():
                order_by = None if node.order_by is None else _fields.function(node.order_by, for_sorting=True)
                sink = partial(_stage.send_grouped, _fields.function(node.key), order_by)
                groups = shuffle({"Group": {"is_ordered": order_by is not None}}, sink)
                return Flow(groups, Stage(partial(_stage.GroupSource, node.function)))
            case Sort():
                return Flow(shuffle("Sort", keyed(_fields.function(node.key, for_sorting=True), reverse=node.reverse)))
            case Dedup():
                key = _encoding.whole_record if node.key == () else _fields.function(node.key)
                return Flow(shuffle({"Dedup": {"keep_last": node.keep_last}}, keyed(key)))
            case Shuffle():
                return Flow(shuffle({"Shuffle": {"seed": node.seed}}, _stage.send_records))
            case Join(keys=(tuple(left), tuple(right))):
                sides = [[_fields.Field.parse(name) for name in names] for names in (left, right)]
                keys = [
                    partial(_fields.join_key, fields, side, self.is_from_csv(node.inputs[side]))
                    for side, fields in enumerate(sides)
                ]
                pairs = Flow(shuffle({"Join": node.kind}, *map(keyed, keys)))
                shared = tuple(left.name for left, right in zip(*sides, strict=True) if left.name == right.name)
                return (
                    pairs
                    if node.kind == "Anti"
                    else pairs.then(partial(_stage.map_records, partial(_fields.merge, shared)))
                )
        assert isinstance(node, Join)
        return Flow(shuffle({"Join": node.kind}, *(keyed(_fields.function(key)) for key in node.keys)))

    def close(self, flow: Flow, sink: Sink = _stage.send_records, *, is_needed: bool = False) -> int:
        """Ends the flow's stage with `sink`, and returns the node that gives its output."""
        stage = replace(flow.stage, sink=sink)
        if stage == Stage() and not is_needed:
            return flow.node
        self.stages.append(stage)
        return self.add({"Stage": len(self.stages) - 1}, [flow.node])

    def add(self, verb: object, inputs: list[int] | None = None, name: str = "") -> int:
        self.nodes.append({"verb": verb, "inputs": inputs or [], "name": name})
        return len(self.nodes) - 1


def format_of(source: Source) -> str:
    return str(source["options"]["format"])
