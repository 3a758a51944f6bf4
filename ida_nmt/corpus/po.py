"""Gettext PO catalogs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polib

from ida_nmt.corpus.pairs import Pair, one_line
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import language_of, same_language

# Messages whose "translation" is the translators' names and addresses.
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}
_WHOLE_LINE = re.compile(rb'(?:(msg\w+)(?:\[\d+\])?\s*)?"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True)
class PoFile:
    path: Path
    target_lang: str

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path,)

    def __iter__(self) -> Iterator[Pair]:
        catalog = self._parse()
        declared = catalog.metadata.get("Language", "")
        if language_of(declared) and not same_language(declared, self.target_lang):
            raise IdaError(
                f"{self.path} translates into {declared}, not {self.target_lang}. "
                "Correct target_lang, or leave this file out."
            )
        for entry in catalog.translated_entries():  # neither fuzzy nor obsolete
            if entry.msgid in _CREDITS:
                continue
            forms = entry.msgstr_plural
            if not forms:
                texts = [(entry.msgid, entry.msgstr)]
            elif len(forms) == 1:
                texts = [(entry.msgid_plural, forms[min(forms)])]
            else:  # Arabic's six forms start with the one for zero
                singular, plural = (1, 3) if len(forms) == 6 else (0, 1)
                ordered = [forms[index] for index in sorted(forms)]
                texts = [(entry.msgid, ordered[singular]), (entry.msgid_plural, ordered[plural])]
            for source, target in texts:
                yield Pair(one_line(source), one_line(target), str(self.path), entry.linenum or 0)

    def _parse(self) -> polib.POFile:
        self._require_whole()
        try:
            return polib.pofile(str(self.path))
        except UnicodeDecodeError:
            raise IdaError(f"{self.path} is not in the charset that its header names. Save it as UTF-8.") from None
        except (OSError, ValueError) as error:
            raise IdaError(f"{self.path} is not a valid PO file: {error}. Correct it there.") from None

    def _require_whole(self) -> None:
        """polib reads a file that was cut off inside its last message without complaint."""
        content = self.path.read_bytes()
        if b"\0" in content:
            raise IdaError(f"{self.path} is not UTF-8 text. Save it as UTF-8.")
        for number, line in reversed(list(enumerate(content.splitlines(), 1))):
            if not line.strip() or line.lstrip().startswith(b"#"):
                continue
            whole = _WHOLE_LINE.fullmatch(line.strip())
            if whole is None or whole[1] not in (None, b"msgstr"):
                raise IdaError(f"{self.path}, line {number}: the file ends inside a message. Export it again.")
            if whole[1]:
                return
