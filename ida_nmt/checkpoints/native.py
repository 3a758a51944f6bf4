"""The folders that `train` writes: Sockeye's architecture, in safetensors and JSON."""

from dataclasses import asdict, dataclass

from ida_nmt.checkpoints import sockeye
from ida_nmt.checkpoints.family import Tensors, WeightNames
from ida_nmt.checkpoints.moses_folder import moses_family
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.workspace.storage import Json

_NAME = "ida-nmt"


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The contents of config.json."""

    width: int
    heads: int
    layers: int
    dropout: float
    trained_length: int

    def as_json(self) -> Json:
        return {"model_type": _NAME, **asdict(self)}

    def config(self, vocab_size: int) -> TransformerConfig:
        return TransformerConfig(
            **sockeye.fixed_switches(self.width, self.heads),
            source_vocab_size=vocab_size,
            target_vocab_size=vocab_size,
            encoder_layers=self.layers,
            decoder_layers=self.layers,
            encoder_ff_width=4 * self.width,
            decoder_ff_width=4 * self.width,
            activation="relu",
            pre_norm=True,
            trained_length=self.trained_length,
            shared_embeddings=True,
            tied_output=True,
            dropout=self.dropout,
            attention_dropout=min(self.dropout, 0.1),
            activation_dropout=min(self.dropout, 0.1),
        )


def _config(config: Json, tensors: Tensors) -> TransformerConfig:
    shape = Shape(**{key: config[key] for key in Shape.__dataclass_fields__})
    return shape.config(len(tensors["source_embedding"]))


def _weight_names(config: TransformerConfig) -> WeightNames:
    return {name: [name] for name in sockeye.SOCKEYE.weight_names(config)}


NATIVE = moses_family(name=_NAME, config=_config, weight_names=_weight_names)
