"""Fetches the corpora of a language pair with mtdata, and gives each domain 10,000/500/3,000 pairs.

pip install mtdata
python recipes/hasler2021/get_data.py fr
python recipes/hasler2021/get_data.py de --chat PATH/TO/BConTrasT
"""

import argparse
import json
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from ida_nmt.corpus.mixing import sample
from ida_nmt.corpus.pairs import text_key
from ida_nmt.workspace.storage import write_lines

Pair = tuple[str, str]  # English first

DOMAIN_SIZES = {"test": 3000, "dev": 500, "train": 10_000}
GENERIC_PAIRS = 600_000  # 20 times the domains' 30,000
CORPORA = {
    "fr": {
        "emea": ["OPUS-emea-v3-eng-fra"],
        "law": ["OPUS-jrc_acquis-v3.0-eng-fra"],
        "it": [f"OPUS-{name}-eng-fra" for name in ("gnome-v1", "kde4-v2", "php-v1", "ubuntu-v14.10", "openoffice-v2")],
        "ted": ["Neulab-tedtalks_train-1-eng-fra"],
        "news": ["Statmt-news_commentary-16-eng-fra", "Statmt-europarl-10-fra-eng"],
    },
    "de": {
        "ted": ["Neulab-tedtalks_train-1-eng-deu"],
        "tanzil": ["OPUS-tanzil-v1-deu-eng"],
        "news": ["Statmt-news_commentary-16-deu-eng", "Statmt-europarl-10-deu-eng"],
    },
}


def from_mtdata(ids: Iterable[str]) -> Iterator[Pair]:
    for id_ in ids:
        output = subprocess.run(["mtdata", "echo", id_], stdout=subprocess.PIPE, check=True).stdout.decode()
        for cells in (line.split("\t") for line in output.split("\n")):
            if len(cells) == 2:
                yield (cells[1], cells[0]) if id_.endswith("-eng") else (cells[0], cells[1])


def from_chat(folder: Path) -> Iterator[Pair]:
    """Agents write English, and customers German."""
    for name in "train.json", "dev.json":
        for dialogue in json.loads((folder / name).read_bytes()).values():
            for turn in dialogue:
                texts = " ".join(turn["source"].split()), " ".join(turn["target"].split())
                yield texts if turn["speaker"] == "agent" else (texts[1], texts[0])


def write_splits(folder: Path, pairs: Iterable[Pair], sizes: dict[str, int], language: str) -> None:
    distinct = {text_key(pair[0]): pair for pair in pairs if all(map(str.strip, pair))}
    drawn = sample(distinct.values(), sum(sizes.values()), seed=2021)
    for split, size in sizes.items():
        some, drawn = drawn[:size], drawn[size:]
        for side, ending in enumerate(("en", language)):
            write_lines(folder / f"{split}.{ending}", (pair[side] for pair in some))
        print(f"{folder / split}: {len(some):,} pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("language", choices=CORPORA)
    parser.add_argument("--chat", type=Path, help="a clone of github.com/Unbabel/BConTrasT, which mtdata lacks")
    arguments = parser.parse_args()
    language, root = arguments.language, Path(__file__).parent / "data" / f"en-{arguments.language}"
    if language == "de":
        if arguments.chat is None:
            parser.error("German needs --chat.")
        write_splits(root / "chat", from_chat(arguments.chat), DOMAIN_SIZES, language)
    for name, ids in CORPORA[language].items():
        write_splits(
            root / name, from_mtdata(ids), {"train": GENERIC_PAIRS} if name == "news" else DOMAIN_SIZES, language
        )


if __name__ == "__main__":
    main()
