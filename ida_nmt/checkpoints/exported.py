"""A model that was exported for CTranslate2."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from ida_nmt.checkpoints.family import Tensors
from ida_nmt.checkpoints.file_names import MANIFEST
from ida_nmt.checkpoints.model import Limits, Model
from ida_nmt.workspace.storage import read_manifest

# The entry of the manifest that marks such a folder.
CTRANSLATE2 = "ctranslate2"


class ExportedModel(Model):
    def _read_kind(self) -> str:
        return str(self.manifest["family"])

    def _read_limits(self) -> Limits:
        return Limits(**self.manifest[CTRANSLATE2]["limits"])

    def as_ctranslate2(self, weights: Tensors | None = None) -> AbstractContextManager[Path]:
        assert weights is None
        return nullcontext(self.path)

    @property
    def precision(self) -> str:
        return str(self.manifest[CTRANSLATE2]["precision"])


def open_model(name: str, *arguments: Any, **options: Any) -> Model:
    """Any model that can translate, with the arguments of `Model`. Only one that is not exported imports torch."""
    if CTRANSLATE2 in (read_manifest(Path(name) / MANIFEST) or {}):
        return ExportedModel(name, *arguments, **options)
    from ida_nmt.checkpoints.folder import ModelFolder

    return ModelFolder(name, *arguments, **options)
