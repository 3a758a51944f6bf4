"""The model with which a stage starts: a new one, or the one before it, grown."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from ida_nmt.checkpoints.word_model import WordModel
from ida_nmt.corpus.labelled import Record
from ida_nmt.models.memory import growth
from ida_nmt.models.memory.config import Column, MemoryConfig
from ida_nmt.stages.memory.data import RecipeData
from ida_nmt.stages.memory.recipe import NO_MEMORY, Method, ModelSettings
from ida_nmt.text.words import Vocabulary


@dataclass(frozen=True)
class Start:
    sizes: ModelSettings
    data: RecipeData
    train: Sequence[Record]
    method: Method
    seed: int

    @torch.no_grad()
    def model(self, parent: WordModel | None, domains: Sequence[str]) -> WordModel:
        vocabulary, vectors = parent.vocabulary if parent else Vocabulary(), self.data.vectors
        if parent is None or "V" in self.method.options:
            texts = (text for record in self.train for text in record[:2])
            vocabulary = vocabulary.extended(texts, self.sizes.most_words, vectors)
        words = len(vocabulary.words)
        config = self._grown(parent.network.config, words) if parent else self._new(words)
        network = growth.grown(parent.network.state_dict() if parent else {}, config, self.seed)
        first_new = len(parent.vocabulary.words) if parent and self.method.kind != "progressive" else 0
        for id_, word in enumerate(vocabulary.words[first_new:], first_new):
            if word in vectors:
                network.active[-1].source_embedding[id_] = torch.from_numpy(vectors[word])
        return WordModel(network, vocabulary, self.data.labels, domains)

    def _new(self, words: int) -> MemoryConfig:
        sizes = self.sizes
        slots = () if NO_MEMORY in self.method.options else (sizes.slots,)
        return MemoryConfig(
            cell=sizes.cell,
            width=sizes.hidden,
            embedding_width=next(map(len, self.data.vectors.values()), sizes.hidden),
            labels=len(self.data.labels),
            columns=(Column(vocab_size=words, hidden=sizes.hidden, slots=slots),),
            dropout=sizes.dropout,
            trained_length=sizes.sentence_words,
        )

    def _grown(self, config: MemoryConfig, words: int) -> MemoryConfig:
        options, slots = self.method.options, self.sizes.new_slots
        return config.grown(
            words=words - config.source_vocab_size,
            slots=slots if "M" in options else 0,
            hidden=growth.hidden_units_like(config, slots) if "H" in options else 0,
            column=self.method.kind == "progressive",
        )
