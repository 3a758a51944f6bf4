"""Times `ida-nmt prepare` beside the sacremoses and subword-nmt commands, and compares what they write.

    python benchmarks/prepare_speed.py data/en-fr/europarl en fr

The stock commands run for both languages at once, which is faster on two cores than their own -j 2. Both sides start
from the same plain text files. Ours also builds the vocabulary and the training shards.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from processes import IDA_NMT, watch


def run_stock(work: Path, texts: dict[str, Path]) -> None:
    tools = IDA_NMT.parent

    def for_both(command: str) -> None:
        started = [subprocess.Popen(command.format(language), shell=True, cwd=work) for language in texts]
        assert not any([process.wait() for process in started])  # noqa: C419

    moses = f"'{tools}/sacremoses' -q -l {{0}}"
    for language, path in texts.items():
        shutil.copyfile(path, work / f"raw.{language}")
    for_both(f"{moses} normalize tokenize < raw.{{0}} > tokens.{{0}}")
    for_both(f"{moses} truecase -m truecaser.{{0}} < tokens.{{0}} > cased.{{0}}")
    joined = b"".join((work / f"cased.{language}").read_bytes() for language in texts)
    learn = [tools / "subword-nmt", "learn-bpe", "-s", "32000", "-o", "bpe.codes"]
    subprocess.run(learn, input=joined, cwd=work, check=True, capture_output=True)
    for_both(f"'{tools}/subword-nmt' apply-bpe -c bpe.codes < cased.{{0}} > train.{{0}}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder with train, dev and test")
    parser.add_argument("languages", nargs=2)
    arguments = parser.parse_args()
    source, target = arguments.languages
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        flags = "--source-lang", source, "--target-lang", target, "--generic", arguments.corpus, "--runs", work
        watch(IDA_NMT, "filter", "--preset", "none", *flags)
        started = time.perf_counter()
        summary, _ = watch(IDA_NMT, "prepare", *flags)
        between = time.perf_counter()
        run_stock(work, {language: work / f"filtered/generic.{language}" for language in (source, target)})
        ours, stock = between - started, time.perf_counter() - between
        print(f"{summary}ida-nmt {ours:.1f} s, stock commands {stock:.1f} s: {stock / ours:.2f}x")
        for name in "bpe.codes", f"train.{source}", f"train.{target}":
            lines = ((folder / name).read_bytes().split(b"\n") for folder in (work, work / "prepared"))
            print(f"{name}: {sum(first != second for first, second in zip(*lines, strict=True))} lines differ")


if __name__ == "__main__":
    main()
