"""Gettext PO catalogs."""

import re
from collections.abc import Iterator

import polib

from ida_nmt.corpus.formats.dates import date_number
from ida_nmt.corpus.formats.reader import NotThisCorpusError, Reader, Unit
from ida_nmt.corpus.text_files import declared_encoding, read_chunks, split_lines
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.languages import language_of, same_language

# Messages whose "translation" is the translators' names and addresses.
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}
_CHARSET = re.compile(rb'"[^"\n]*Content-Type:[^"\n]*charset=([\w:.-]+)', re.IGNORECASE)
_WHOLE_LINE = re.compile(r'(?:(msg\w+)(?:\[\d+\])?\s*)?"(?:[^"\\]|\\.)*+"')


def _texts(entry: polib.POEntry) -> list[tuple[str, str]]:
    forms = [entry.msgstr_plural[index] for index in sorted(entry.msgstr_plural)]
    if not forms:
        return [(entry.msgid, entry.msgstr)]
    if len(forms) == 1:
        return [(entry.msgid_plural, forms[0])]
    singular, plural = (1, 3) if len(forms) == 6 else (0, 1)  # Arabic's six forms start with the one for zero
    return [(entry.msgid, forms[singular]), (entry.msgid_plural, forms[plural])]


class PoFile(Reader):
    def units(self) -> Iterator[Unit]:
        catalog = self._parse()
        order = self._order(catalog.metadata.get("Language", ""))
        changed = date_number(catalog.metadata.get("PO-Revision-Date"))
        for entry in catalog:
            if entry.obsolete or entry.fuzzy:
                yield "obsolete" if entry.obsolete else "fuzzy"
            elif entry.msgid in _CREDITS:
                yield "credits"
            elif not entry.translated():
                yield "untranslated"
            else:
                for texts in _texts(entry):
                    source, target = texts[::order]
                    yield self.unit(source, target, entry.linenum or 0, changed)

    def _order(self, declared: str) -> int:
        """A catalog names only the language that it translates into; by custom, the other is English."""
        source, target = self.languages
        if not language_of(declared) or same_language(declared, target):
            return 1
        if same_language(declared, source) and same_language(target, "en"):
            return -1
        raise NotThisCorpusError(
            f"{self.name} translates into {declared}, not {target}. Correct target_lang, or leave this file out."
        )

    def _parse(self) -> polib.POFile:
        chunks = read_chunks(self.path, declared_encoding(self.path, _CHARSET) or self.options.encoding)
        # polib would also break lines at form feeds and the like.
        lines = [" ".join(line.splitlines()).strip() for line in split_lines(chunks, self.name)]
        self._require_whole(lines)
        try:
            return polib.pofile("\n".join([*lines, ""]), encoding="utf-8")
        except (OSError, ValueError) as error:
            raise IdaError(f"{self.name} is not a valid PO file: {error}. Correct it there.") from None

    def _require_whole(self, lines: list[str]) -> None:
        """polib reads a file that was cut off inside its last message without complaint."""
        for number in range(len(lines), 0, -1):
            line = lines[number - 1]
            if not line or line.startswith("#"):
                continue
            whole = _WHOLE_LINE.fullmatch(line)
            if whole is None or whole[1] not in (None, "msgstr"):
                raise IdaError(f"{self.name}, line {number}: the file ends inside a message. Export it again.")
            if whole[1]:
                return
