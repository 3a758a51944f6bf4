"""The data of a recipe, read when it is first needed."""

from functools import cache, cached_property

from ida_nmt.corpus.labelled import Record, RecordFiles
from ida_nmt.corpus.mixing import sample
from ida_nmt.corpus.pairs import Pair, text_key
from ida_nmt.corpus.splits import split_off
from ida_nmt.stages.memory.recipe import Recipe
from ida_nmt.text.words import Vectors, read_vectors, split_words
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.fingerprint import fingerprint_files


class RecipeData:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._files = recipe, RecordFiles(recipe.column_names, recipe.encoding)
        self.splits = cache(self._splits)

    def _splits(self, name: str) -> dict[str, list[Record]]:
        """Train, dev and test. What is split off takes all the pairs that share its first sentence."""
        domain = self._recipe.domains[name]
        paths = {"train": domain.train, "dev": domain.dev, "test": domain.test}
        splits = {split: self._files.read(path, domain.genre) for split, path in paths.items() if path}
        missing = split_off(Pair(*record[:2]) for record in splits["train"]) if len(splits) < len(paths) else {}
        for part in missing.keys() - splits.keys():
            keys = {text_key(pair.source) for pair in missing[part]}
            splits[part] = [record for record in splits["train"] if text_key(record.first) in keys]
            splits["train"] = [record for record in splits["train"] if text_key(record.first) not in keys]
        for split in (split for split in paths if not splits[split]):
            raise IdaError(f"{name} has too few pairs for a {split} set. Give it more data, or a {split} file.")
        if most := self._recipe.training.most_pairs:
            splits["train"] = sample(splits["train"], most, seed=0)
        return splits

    def _all_records(self) -> list[Record]:
        return [record for name in self._recipe.domains for some in self.splits(name).values() for record in some]

    @cached_property
    def labels(self) -> list[str]:
        labels = sorted({record.label for record in self._all_records()} - {""})
        if len(labels) == 1:
            raise IdaError(f"Every pair has the label '{labels[0]}'. Check the columns.")
        return labels

    @cached_property
    def vectors(self) -> Vectors:
        if self._recipe.vectors is None:
            return {}
        texts = (text for record in self._all_records() for text in record[:2])
        return read_vectors(self._recipe.vectors, {word for text in texts for word in split_words(text)})

    @cached_property
    def vectors_fingerprint(self) -> str | None:
        return fingerprint_files([self._recipe.vectors]) if self.vectors and self._recipe.vectors else None
