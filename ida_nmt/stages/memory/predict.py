"""`memory predict`: labels or replies from a saved model."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ida_nmt.corpus.labelled import LABELLED_COLUMNS, Record, RecordFiles
from ida_nmt.corpus.text_files import read_segments
from ida_nmt.stages.common import Device
from ida_nmt.workspace.errors import UsageError
from ida_nmt.workspace.project import Encoding, two_columns
from ida_nmt.workspace.settings import Location, Settings


class PredictSettings(Settings):
    model: Location = Field(description="A model folder that `memory run` wrote.")
    domain: str | None = Field(None, description="The domain of the input, which only a progressive network needs.")
    columns: Annotated[tuple[str, str], BeforeValidator(two_columns)] | None = Field(
        None, description="Of the two sentences, for a classifier. Default: sentence1,sentence2."
    )
    encoding: Encoding | None = Field(None, description="Of the file, such as cp1252. Default: UTF-8.")
    beam_size: int = Field(1, gt=0, le=100, description="For replies; 1 is greedy search.")
    device: Device = "auto"


def memory_predict(inputs: Path | Iterable[str] | Iterable[tuple[str, str]], **options: Any) -> list[str]:
    """A label for each pair of sentences, or a reply to each utterance. A `Path` is a table of pairs, or lines."""
    settings = PredictSettings.given(options)
    from ida_nmt.checkpoints.word_model import WordModel
    from ida_nmt.decoding.words import predictions
    from ida_nmt.training.hardware import choose_device

    model = WordModel.load(settings.model)
    model.turn_to(settings.domain)
    model.network.to(choose_device(settings.device))
    if isinstance(inputs, Path) and model.labels:
        records = RecordFiles(settings.columns or LABELLED_COLUMNS[:2], settings.encoding).read(inputs)
    else:
        items = read_segments(inputs, settings.encoding) if isinstance(inputs, Path) else inputs
        records = []
        for item in [items] if isinstance(items, str) else items:
            if isinstance(item, str) == bool(model.labels):
                raise UsageError(f"This model takes {'pairs of sentences' if model.labels else 'single utterances'}.")
            records.append(Record(item, "") if isinstance(item, str) else Record(*item))
    answers = predictions(model, records, settings.beam_size)
    return [answer if record.first.strip() else "" for answer, record in zip(answers, records, strict=True)]
