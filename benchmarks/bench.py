"""What all races share: the data, a folder to work in, and the shape of a result."""

import gzip
import json
import random
import tempfile
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

import tomli_w
from processes import Measured

T5 = "google-t5/t5-small"
LANGUAGES = {"source_lang": "en", "target_lang": "de"}
CORPORA = "law", "emea", "ted", "tanzil", "chat", "news"
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Row:
    """`ours` and `theirs` are in `unit`, of which seconds are better if fewer."""

    job: str
    peer: str
    unit: str
    ours: float
    theirs: float | None
    our_gigabytes: float
    their_gigabytes: float | None = None
    note: str = ""

    @classmethod
    def of_times(cls, job: str, peer: str, ours: Measured, theirs: Measured, note: str = "") -> "Row":
        return cls(job, peer, "s", ours.seconds, theirs.seconds, ours.gigabytes, theirs.gigabytes, note)


def write_pairs(prefix: Path, pairs: Pairs) -> Path:
    for side, language in enumerate(LANGUAGES.values()):
        Path(f"{prefix}.{language}").write_text("".join(f"{pair[side]}\n" for pair in pairs), encoding="utf-8")
    return prefix


def write_tmx(path: Path, pairs: Pairs) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n<header srclang="en"/>\n<body>\n')
        for pair in pairs:
            file.write('<tu creationdate="20240131T120000Z">\n')
            for language, text in zip(LANGUAGES.values(), pair, strict=True):
                file.write(f'  <tuv xml:lang="{language}"><seg>{escape(text)}</seg></tuv>\n')
            file.write("</tu>\n")
        file.write("</body>\n</tmx>\n")
    return path


def step_rate(model: Path, warm_up: int) -> tuple[float, float]:
    """Target tokens a second, and seconds a step, from the metrics of a run."""
    steps = [each for each in map(json.loads, (model / "metrics.jsonl").read_text().splitlines()) if "loss" in each]
    tokens, seconds = (steps[-1][key] - steps[warm_up - 1][key] for key in ("target_tokens", "train_seconds"))
    return tokens / seconds, seconds / (len(steps) - warm_up)


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path

    def pairs(self, corpus: str, split: str = "train", count: int | None = None) -> Pairs:
        """A fixed sample."""
        files = (self.data / corpus / f"{split}.{language}.gz" for language in LANGUAGES.values())
        pairs = list(
            zip(*(gzip.decompress(file.read_bytes()).decode().split("\n")[:-1] for file in files), strict=True)
        )
        return random.Random(0).sample(pairs, min(count or len(pairs), len(pairs)))

    def mixed(self, count: int) -> Pairs:
        """From all the corpora. When they run out, they come again with a number."""
        pairs = [pair for corpus in CORPORA for pair in self.pairs(corpus)]
        random.Random(0).shuffle(pairs)
        return [
            tuple(f"{index // len(pairs)} {text}" for text in pair) if index >= len(pairs) else pair
            for index, pair in enumerate(islice(cycle(pairs), count))
        ]

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))

    def project(self, domain: dict[str, Pairs] | None = None, generic: dict[str, Pairs] | None = None, **keys) -> Path:
        """A folder with a project file. A split that is not given is one short line, which costs nothing."""
        folder = self.folder()

        def table(name: str, splits: dict[str, Pairs]) -> dict[str, str]:
            splits = {"dev": [("1, 2, 3", "1, 2, 3")], "test": [("4, 5, 6", "4, 5, 6")]} | splits
            return {split: write_pairs(folder / f"{name}-{split}", pairs).name for split, pairs in splits.items()}

        keys |= {"domains": {"domain": table("domain", domain)}} if domain else {}
        keys |= {"generic": table("generic", generic)} if generic else {}
        (folder / "ida-nmt.toml").write_text(tomli_w.dumps(LANGUAGES | keys))
        return folder
