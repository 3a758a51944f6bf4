"""How much clean text the filter keeps, how much planted noise it finds, and how it fares on labelled web text.

    python benchmarks/filter_quality.py DATA [--opusfilter PATH]

DATA holds en-fr/ and en-de/, with CORPUS/train.LANG.gz, and train.labels.gz in noisy-paracrawl.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import ida_nmt
from ida_nmt.corpus.text_files import read_segments

Pairs = list[tuple[str, str]]
Filter = Callable[[Pairs, str], set[int]]

CLEAN = ["en-fr/it", "en-fr/medline", "en-fr/emea", "en-fr/law", "en-de/it", "en-de/chat"]
PLANTED_SHARE = 0.04  # of each kind
# Misaligned and wrong-language pairs are noise; valid and free translations are not. The other labels, such as
# machine translation, mark faults of degree, and count for neither side.
NOISE, VALID = {"A", "L"}, {"V", "F"}
# OpusFilter has no default rules. These are its usual ones, with its own default thresholds but for the length ratio.
OPUSFILTER_RULES = [
    {"LengthFilter": {}},
    {"LengthRatioFilter": {"threshold": 3}},
    {"LongWordFilter": {}},
    {"HtmlTagFilter": {}},
    {"TerminalPunctuationFilter": {}},
    {"NonZeroNumeralsFilter": {}},
    {"LongestCommonSubstringFilter": {}},
]


def read(prefix: Path, language: str) -> Pairs:
    return list(zip(*(read_segments(Path(f"{prefix}.{each}.gz")) for each in ("en", language)), strict=True))


def write(prefix: Path, pairs: Pairs, language: str) -> None:
    for side, each in enumerate(("en", language)):
        Path(f"{prefix}.{each}").write_text("".join(f"{pair[side]}\n" for pair in pairs), encoding="utf-8")


def ours(preset: str) -> Filter:
    def rejected(pairs: Pairs, language: str) -> set[int]:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "in"), pairs, language)
            languages = {"source_lang": "en", "target_lang": language}
            ida_nmt.filter(corpus=Path(folder, "in"), output=Path(folder, "out"), preset=preset, **languages)
            return {json.loads(line)["line"] - 1 for line in read_segments(Path(folder, "out.rejects.jsonl"))}

    return rejected


def opusfilter(command: Path) -> Filter:
    def rejected(pairs: Pairs, language: str) -> set[int]:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "in"), pairs, language)
            rules = [*OPUSFILTER_RULES, {"LangidFilter": {"languages": ["en", language]}}]
            files = {"inputs": ["in.en", f"in.{language}"], "outputs": ["out.en", f"out.{language}"]}
            steps = [{"type": "filter", "parameters": files | {"filters": rules}}]
            Path(folder, "steps.yaml").write_text(json.dumps({"steps": steps}))
            subprocess.run([command, "steps.yaml"], cwd=folder, check=True, capture_output=True)
            kept = set(zip(*(read_segments(Path(folder, name)) for name in files["outputs"]), strict=True))
        return {index for index, pair in enumerate(pairs) if pair not in kept}

    return rejected


def plant(pairs: Pairs, foreign: list[str], seed: int) -> tuple[Pairs, dict[str, list[int]]]:
    """Spoils some pairs in place of the clean ones, and says which."""
    draw = random.Random(seed)

    def cut(units: str | list[str]) -> str | list[str]:
        return units[: max(1, int(len(units) * draw.uniform(0.25, 0.6)))]

    def of_like_length(target: str) -> str:
        return min(draw.sample(foreign, 30), key=lambda text: abs(len(text) - len(target)))

    spoilers: dict[str, Callable[[str, str], tuple[str, str]]] = {
        "copied": lambda source, _: (source, source),
        "wrong language": lambda source, target: (source, of_like_length(target)),
        "swapped": lambda source, target: (target, source),
        "cut at a word": lambda source, target: (source, " ".join(cut(target.split()))),
        "cut anywhere": lambda source, target: (source, "".join(cut(target))),
    }
    usable = [index for index, (source, target) in enumerate(pairs) if source != target and " " in target]
    draw.shuffle(usable)
    count = int(PLANTED_SHARE * len(pairs))
    places = {kind: usable[number * count : (number + 1) * count] for number, kind in enumerate(spoilers)}
    spoiled = {index: spoilers[kind](*pairs[index]) for kind in places for index in places[kind]}
    return [spoiled.get(index, pair) for index, pair in enumerate(pairs)], places


def share(hits: int, total: int) -> str:
    """With its 95% Wilson interval."""
    centre = (hits + 1.92) / (total + 3.84)
    half = 1.96 * np.sqrt(hits * (total - hits) / total + 0.96) / (total + 3.84)
    return f"{100 * hits / total:.1f} [{100 * (centre - half):.1f}, {100 * (centre + half):.1f}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--opusfilter", type=Path, help="its command, from an environment of its own")
    arguments = parser.parse_args()
    filters = {preset: ours(preset) for preset in ("default", "paper")}

    for name in CLEAN:
        language = name[3:5]
        pairs, other = read(arguments.data / name / "train", language), {"fr": "de", "de": "fr"}[language]
        like = "it" if name.endswith(("it", "chat")) else "news"
        noisy, places = plant(pairs, list(read_segments(arguments.data / f"en-{other}/{like}/train.{other}.gz")), 1)
        for preset, rejected in filters.items():
            found = rejected(noisy, language)
            caught = [f"{kind} {len(found & set(some)) / len(some):.1%}" for kind, some in places.items()]
            print(f"{name}, {preset}: kept {1 - len(rejected(pairs, language)) / len(pairs):.1%};", ", ".join(caught))

    if arguments.opusfilter:
        filters["OpusFilter"] = opusfilter(arguments.opusfilter)
    for language in "fr", "de":
        prefix = arguments.data / f"en-{language}/noisy-paracrawl/train"
        labels = [line.split()[0] for line in read_segments(Path(f"{prefix}.labels.gz"))]
        noise, valid = ({index for index, label in enumerate(labels) if label in kinds} for kinds in (NOISE, VALID))
        for name, rejected in filters.items():
            found = rejected(read(prefix, language), language)
            hits, false_alarms = len(found & noise), len(found & valid)
            print(
                f"noisy-paracrawl en-{language}, {name}: precision {share(hits, hits + false_alarms)},",
                f"recall {share(hits, len(noise))}, valid pairs kept {share(len(valid) - false_alarms, len(valid))}",
            )


if __name__ == "__main__":
    main()
