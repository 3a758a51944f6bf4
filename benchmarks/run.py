"""Times every feature: beside its fastest peer, and through the CLI and the Python API at two sizes.

    source scripts/install_peers.sh sockeye3 sockeye2 eole opusfilter toolkit
    python benchmarks/run.py DATA

DATA holds English-German corpora, as CORPUS/SPLIT.LANGUAGE.gz: law, emea, ted, tanzil, chat and news.
It takes about an hour on two cores. Results are kept in --results, and the same command goes on from there.
"""

import argparse
import json
import re
import tempfile
from dataclasses import asdict
from pathlib import Path

import adapt_races
import decoding_races
import features
import scratch_races
import text_races
from bench import Bench

RACES = adapt_races.RACES | scratch_races.RACES | text_races.RACES | decoding_races.RACES


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def race_line(row: dict) -> str:
    ours, theirs, unit = row["ours"], row["theirs"], row["unit"]
    ratio = "" if theirs is None else f"{theirs / ours if unit == 's' else ours / theirs:.2f}x"
    values = [f"{number(value)} {unit}" if value else "" for value in (ours, theirs)]
    memory = ", ".join(f"{row[key]:.2f}" for key in ("our_gigabytes", "their_gigabytes") if row[key])
    return f"| {' | '.join([row['job'], row['peer'], *values, ratio, memory, row['note']])} |"


def feature_line(row: dict) -> str:
    cli, api, memory = (", ".join(map(number, row[key])) for key in ("cli", "api", "gigabytes"))
    growth = f"{max(row[key][1] / row[key][0] for key in ('cli', 'api')):.1f}x" if len(row["cli"]) > 1 else ""
    return f"| {' | '.join([row['feature'], row['sizes'], cli, api, growth, memory])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--results", type=Path, default=Path("runs/benchmarks.json"))
    parser.add_argument("--only", help=f"run again what matches this pattern, of: {', '.join(RACES | features.RUNS)}")
    arguments = parser.parse_args()
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    tables = {
        "| Job | Peer | Ours | Peer | Ratio | Peak GB | Note |": (RACES, race_line),
        "| Feature | Input | CLI, s | Python, s | Growth | Peak GB |": (features.RUNS, feature_line),
    }
    for header, (runs, line) in tables.items():
        print(f"\n{header}\n{'|---' * (header.count('|') - 1)}|")
        for name, run in runs.items():
            if re.search(arguments.only, name) if arguments.only else name not in results:
                with tempfile.TemporaryDirectory() as work:
                    results[name] = [asdict(row) for row in run(Bench(arguments.data.resolve(), Path(work)))]
                arguments.results.write_text(json.dumps(results, indent=1))
            for row in results.get(name, ()):
                print(line(row), flush=True)


if __name__ == "__main__":
    main()
