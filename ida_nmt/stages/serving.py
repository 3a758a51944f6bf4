"""A model that stays loaded."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ida_nmt.stages.common import DecodingSettings
from ida_nmt.stages.newest import open_newest_model
from ida_nmt.stages.translate import segments
from ida_nmt.workspace.configuration import Configuration, overlaid
from ida_nmt.workspace.project import Project

if TYPE_CHECKING:
    from ida_nmt.decoding.translator import Translation


class Translator:
    """Translates raw text with the whole text pipeline. For a CTranslate2 export, this never imports torch.

    `options` are those of `translate`, such as `beam_size`. No project file is read.
    """

    def __init__(self, model: str | Path, **options: Any) -> None:
        from ida_nmt.decoding import translator

        options |= {"model": model}
        configuration, settings = overlaid(Configuration(Project(), {}), DecodingSettings.parse({}), options)
        opened = open_newest_model(configuration, options, settings.pretokenized)
        self.source_lang, self.target_lang = opened.source_lang, opened.target_lang
        self._translator = translator.Translator(opened, settings.decoding(opened))

    def translate(self, text: str | Iterable[str]) -> list["Translation"]:
        """One translation for each segment: a string with `flags`, which say why it needs a look, if it does."""
        return self._translator.translate(list(segments(text, None)))
