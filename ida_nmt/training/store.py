"""The working folder of a run that has not yet given a model."""

import json
from collections.abc import Collection, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ida_nmt.checkpoints.tensors import Weights, read_tensors, write_tensors
from ida_nmt.training.loop import Counters, Trainer
from ida_nmt.workspace.atomic import atomic_file
from ida_nmt.workspace.errors import DamagedError
from ida_nmt.workspace.fingerprint import fingerprint_files
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.storage import Json, read_manifest, write_manifest

RUN_FILE, _EARLIER_RUN_FILE = "run.json", "run.earlier.json"
METRICS_FILE = "metrics.jsonl"


def _name(kind: str, step: int) -> str:
    return f"{kind}-{step}.safetensors"


class RunStore:
    """A save exists from the moment that `run.json` names it. The one before it is kept, in case it is damaged."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.metrics = folder, folder / METRICS_FILE
        self.record: Json = {}

    def load(self) -> None:
        """The latest save that is intact, if there is any save."""
        try:
            self.record = self._checked(RUN_FILE)
        except DamagedError as damage:
            try:
                self.record = self._checked(_EARLIER_RUN_FILE)
            except DamagedError:
                raise damage from None
            if not self.record:
                raise
            log.warning("%s is damaged, so the save before it is used.", damage.path)

    def _checked(self, name: str) -> Json:
        record = read_manifest(self.folder / name) or {}
        if record and "checksums" not in record:  # 0.2.0 stored none
            record["checksums"] = {path.name: fingerprint_files([path]) for path in self.folder.glob("*.safetensors")}
        for file, checksum in record.get("checksums", {}).items():
            path = self.folder / Path(file).name
            if not path.is_file() or fingerprint_files([path]) != checksum:
                raise DamagedError(path, "it is not as it was saved")
        return record

    @property
    def step(self) -> int:
        return int(self.record["counters"]["step"]) if self.record else 0

    @property
    def checkpoints(self) -> list[Json]:
        """What each validation found, with its `step`."""
        return list(self.record["checkpoints"])

    def begin(self, inputs: Json, *, resume: bool) -> None:
        if not resume:
            (self.folder / _EARLIER_RUN_FILE).unlink(missing_ok=True)
            self.record = {"counters": asdict(Counters()), "checkpoints": [], "checksums": {}, "metrics_bytes": 0}
            self.commit(inputs=inputs, ended=False)
            self._prune()
        with self.metrics.open("a+b") as file:  # the steps after the save will be taken again
            file.seek(0)
            file.truncate(file.read(self.record["metrics_bytes"]).rfind(b"\n") + 1)

    def commit(self, **changes: Any) -> None:
        self.record |= changes
        write_manifest(self.folder / RUN_FILE, self.record)

    def log(self, event: str, values: Json) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"event": event} | values) + "\n")

    def events(self) -> Iterator[Json]:
        return read_events(self.metrics)

    def save_state(self, trainer: Trainer[Any]) -> None:
        write_manifest(self.folder / _EARLIER_RUN_FILE, self.record)
        self._prune()  # first, so that there are never three states on the disk
        state = self._write(_name("state", trainer.counters.step), trainer.state_tensors())
        self._commit_files(self._files(exclude={_name("state", self.step)}) | state, counters=asdict(trainer.counters))

    def add_checkpoint(self, checkpoints: list[Json], weights: Weights, keep: Collection[int], **changes: Any) -> None:
        """`weights` are of the step last saved. Only those of the steps to `keep` stay as candidates."""
        dropped = {_name("weights", each["step"]) for each in checkpoints if each["step"] not in keep}
        added = self._write(_name("weights", self.step), weights) if self.step in keep else {}
        self._commit_files(self._files(exclude=dropped) | added, checkpoints=checkpoints, **changes)

    def restore(self, trainer: Trainer[Any]) -> None:
        if self.step:
            trainer.restore(Counters(**self.record["counters"]), read_tensors(self.folder / _name("state", self.step)))

    def weights(self, step: int) -> Weights:
        return read_tensors(self.folder / _name("weights", step))

    def _files(self, exclude: Collection[str]) -> dict[str, str]:
        return {name: checksum for name, checksum in self.record["checksums"].items() if name not in exclude}

    def _write(self, name: str, tensors: Weights) -> dict[str, str]:
        with atomic_file(self.folder / name) as draft:
            write_tensors(draft, tensors)
            return {name: fingerprint_files([draft])}

    def _commit_files(self, checksums: dict[str, str], **changes: Any) -> None:
        self.commit(checksums=checksums, metrics_bytes=self.metrics.stat().st_size, **changes)

    def _prune(self) -> None:
        for path in self.folder.glob("*.safetensors"):
            if path.name not in self.record["checksums"]:
                path.unlink()


def read_events(metrics: Path) -> Iterator[Json]:
    """A damaged line costs only a point of a curve."""
    for line in metrics.read_bytes().splitlines():
        try:
            yield json.loads(line)
        except ValueError:
            continue
