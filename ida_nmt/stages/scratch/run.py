"""One `train` run: check what is on disk, train, average, save."""

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import starmap
from pathlib import Path

from torch import Tensor

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.memory_rnn import config_as_json
from ida_nmt.checkpoints.native import Shape
from ida_nmt.checkpoints.tensors import Weights, write_tensors
from ida_nmt.corpus.pairs import Pair
from ida_nmt.corpus.shards import Shards
from ida_nmt.decoding.engine import Decoding
from ida_nmt.decoding.translator import Translator
from ida_nmt.models.memory.config import Column, MemoryConfig
from ida_nmt.models.networks import build_network
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.models.transformer.network import Example
from ida_nmt.scoring.metrics import bleu
from ida_nmt.scoring.selection import out_of_patience
from ida_nmt.stages.adaptation.validation import dev_sets
from ida_nmt.stages.common import TRAINED, Result
from ida_nmt.stages.prepare import ensure_prepared, require_still_prepared
from ida_nmt.stages.resuming import ResumableRun
from ida_nmt.stages.train import TrainSettings
from ida_nmt.text.pipeline import pipeline_files
from ida_nmt.training.checkpointed import train_with_checkpoints
from ida_nmt.training.hardware import choose_device
from ida_nmt.training.loop import Schedule, Trainer
from ida_nmt.training.translation import (
    as_the_model_reads,
    encode_pairs,
    perplexity,
    translation_batches,
    translation_task,
)
from ida_nmt.workspace.atomic import atomic_folder
from ida_nmt.workspace.configuration import Configuration
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.fingerprint import fingerprint
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.project import GENERIC
from ida_nmt.workspace.storage import write_json

_WARMUP_STEPS, _MOST_WARMUP_SHARE = 4000, 1 / 3
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 100, 2000
_DEV_LINES = 500  # `dev_sets` gives the generic data three times as many
_DEV_BATCH_TOKENS = 1024
# Above this, every translation runs on to the length limit, and scoring them would take longer than a short run.
_TRANSLATING_PERPLEXITY = 100


class Training:
    def __init__(self, configuration: Configuration, settings: TrainSettings) -> None:
        self.configuration, self.settings, self.project = configuration, settings, configuration.project
        self.device = choose_device(settings.device).type
        self.output = settings.output or self.project.runs / TRAINED
        self.resumable = ResumableRun(self.output, overwrite=settings.overwrite, flags=TrainSettings.model_fields)

    def run(self) -> Result:
        with self.resumable.claimed() as self.store:
            prepared, manifest = ensure_prepared(self.configuration)
            dev = dev_sets(self.project.model_copy(update={"domains": {}}), _DEV_LINES)[GENERIC]
            inputs = self.settings.decisive() | {
                "training_data": manifest["outputs"],
                "dev_data": fingerprint([pair[:2] for pair in dev]),
            }
            if finished := self.resumable.finished(inputs, {}):
                return finished
            self.resumable.begin(inputs)
            self.model = self._untrained(prepared, manifest["counts"]["vocabulary"])
            self.network = self.settings.placed(self.model.network())
            self.dev_batches = self._dev_batches(dev)
            with closing(Shards(prepared, self.settings.max_subwords + 1)) as shards:
                require_still_prepared(prepared, manifest)
                self._train(shards)
            return self._conclude(dev, inputs)

    def _architecture(self, vocabulary: int) -> tuple[TransformerConfig | MemoryConfig, Result]:
        """Also as the contents of config.json."""
        settings = self.settings
        sizes = settings.model_dump(include={"width", "heads", "layers", "cell", "dropout"}, exclude_none=True)
        sizes["trained_length"] = settings.max_subwords + 1
        if settings.slots is None:
            return Shape(**sizes).config(vocabulary), Shape(**sizes).as_json()
        column = Column(vocab_size=vocabulary, hidden=sizes["width"], slots=(settings.slots,))
        config = MemoryConfig(**sizes, embedding_width=sizes["width"], columns=(column,))
        return config, config_as_json(config)

    def _untrained(self, prepared: Path, vocabulary: int) -> ModelFolder:
        config, description = self._architecture(vocabulary)
        network = build_network(config)
        network.initialize(self.settings.seed)
        log.info("The model has %s weights.", f"{sum(weight.numel() for weight in network.parameters()):,}")
        with atomic_folder(folder := self.store.folder / "untrained") as draft:
            write_json(draft / "config.json", description)
            write_tensors(draft / "model.safetensors", dict(network.named_parameters()))
            for name, path in pipeline_files(prepared).items():
                shutil.copyfile(path, draft / name)
        return ModelFolder(str(folder), *self.project.languages)

    def _dev_batches(self, dev: Sequence[Pair]) -> list[list[Example]]:
        examples = encode_pairs("dev", as_the_model_reads(dev, self.model), self.model, self.settings.max_subwords)
        return list(translation_batches(examples, _DEV_BATCH_TOKENS, seed=0))

    def _schedule(self, shards: Shards) -> Schedule:
        settings = self.settings
        assert settings.batch_tokens is not None
        a_pass = math.ceil(shards.target_tokens / (settings.batch_tokens * settings.accumulate))
        left_out = f"; {shards.too_long:,} over {settings.max_subwords} subwords left out" * bool(shards.too_long)
        if not shards.pairs:
            raise IdaError(f"No training pair is usable{left_out}. Raise --max-subwords.")
        log.info("%s pairs, in %s steps a pass%s.", f"{shards.pairs:,}", f"{a_pass:,}", left_out)
        return Schedule(
            steps=settings.max_steps,
            checkpoint_interval=settings.checkpoint_interval or min(max(a_pass, _SHORTEST_INTERVAL), _LONGEST_INTERVAL),
            lr=settings.lr,
            warmup_steps=_WARMUP_STEPS if settings.warmup_steps is None else settings.warmup_steps,
            warmup_share=_MOST_WARMUP_SHARE if settings.warmup_steps is None else 0,
            inverse_sqrt=True,
            max_seconds=settings.max_minutes and 60 * settings.max_minutes,
            accumulate=settings.accumulate,
            seed=settings.seed,
        )

    def _train(self, shards: Shards) -> None:
        settings, store = self.settings, self.store
        assert settings.batch_tokens is not None
        schedule, examples = self._schedule(shards), starmap(Example, shards.shuffled_forever(settings.seed))
        batches = translation_batches(examples, settings.batch_tokens, settings.seed)
        trainer = Trainer(translation_task(self.network, settings.label_smoothing), batches, schedule)

        def validate(_: Weights) -> Result:
            log.info("step %d: dev perplexity %.2f", store.step, score := self._perplexity())
            return {"perplexity": score}

        train_with_checkpoints(
            trainer,
            store,
            weights=lambda: self.model.weights_of(self.network),
            validate=validate,
            event="perplexity",
            worth_keeping=self._best_steps,
            reason_to_stop=lambda some: out_of_patience([-each["perplexity"] for each in some], settings.patience),
            tensorboard=settings.board_folder(self.project, self.output),
        )

    def _best_steps(self, checkpoints: list[Result]) -> list[int]:
        best_first = sorted(checkpoints, key=lambda checkpoint: checkpoint["perplexity"])
        return [checkpoint["step"] for checkpoint in best_first[: self.settings.average]]

    def _perplexity(self) -> float:
        return perplexity(self.network, self.dev_batches)

    def _averages(self) -> Iterator[tuple[float, list[int], Weights]]:
        """Of the best checkpoint, the best two and so on: the perplexity, the steps and the weights."""
        steps = self._best_steps(self.store.checkpoints)
        mean: dict[str, Tensor] = {}
        for count, step in enumerate(steps, 1):
            weights = self.store.weights(step)
            mean = {name: mean.get(name, tensor).lerp(tensor, 1 / count) for name, tensor in weights.items()}
            self.network.load_state_dict(mean, strict=False)
            score = self._perplexity() if count > 1 else min(each["perplexity"] for each in self.store.checkpoints)
            yield score, sorted(steps[:count]), mean

    def _bleu(self, dev: Sequence[Pair], weights: Weights) -> float:
        translator = Translator(self.model, Decoding(beam_size=1, device=self.device), weights)
        translations, metric = translator.translate([pair.source for pair in dev], "dev"), bleu(self.model.target_lang)
        return metric.score(metric.statistics(translations, [pair.target for pair in dev]).sum(0))

    def _conclude(self, dev: Sequence[Pair], inputs: Result) -> Result:
        lowest, steps, weights = min(self._averages(), key=lambda average: average[0])
        counters = self.store.record["counters"]
        result = {
            "steps": counters["step"],
            "target_tokens": counters["target_tokens"],
            "train_seconds": counters["train_seconds"],
            "averaged": steps,
            "dev_perplexity": lowest,
            "dev_bleu": self._bleu(dev, weights) if lowest < _TRANSLATING_PERPLEXITY else None,
        }
        with self.resumable.publishing() as draft:
            self.model.save(draft, weights, {"lineage": [], "inputs": inputs, "result": result})
        return {"output": str(self.output), **result}
