"""The events of a run as TensorBoard logs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ida_nmt.workspace.storage import Json


def _scalars(values: Json, group: str) -> Iterator[tuple[str, float]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _scalars(value, f"{group}/{key}")
        elif isinstance(value, int | float) and key not in ("step", "share"):
            yield f"{group}/{key}", value


@contextmanager
def board_writer(folder: Path | None, earlier: Iterable[Json]) -> Iterator[Callable[[Json], None]]:
    """Yields a function that shows an event. The `earlier` ones replace whatever the folder showed before."""
    if folder is None:
        yield lambda event: None
        return
    from torch.utils.tensorboard import SummaryWriter

    for old in folder.glob("events.out.tfevents.*"):
        old.unlink()
    with SummaryWriter(str(folder), flush_secs=10) as writer:

        def show(event: Json) -> None:
            for tag, value in _scalars(event, "train" if event["event"] == "step" else "dev"):
                writer.add_scalar(tag, value, event["step"])

        for event in earlier:
            show(event)
        yield show
