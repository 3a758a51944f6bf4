"""The folders of `train --arch memory-rnn`."""

from dataclasses import asdict

from pydantic import TypeAdapter, ValidationError

from ida_nmt.checkpoints.family import Tensors, WeightNames
from ida_nmt.checkpoints.moses_folder import moses_family
from ida_nmt.models.memory.config import MemoryConfig
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.storage import Json

_NAME = "memory-rnn"


def config_as_json(config: MemoryConfig, kind: str = _NAME) -> Json:
    return {"model_type": kind, **asdict(config)}


def config_from_json(config: Json) -> MemoryConfig:
    try:
        return TypeAdapter(MemoryConfig).validate_python(config)
    except ValidationError as error:
        raise IdaError(f"This model's config.json is damaged, at {error.errors()[0]['loc']}. Restore it.") from None


def _config(config: Json, tensors: Tensors) -> MemoryConfig:
    stored = config_from_json(config)
    return stored.grown(words=len(tensors["columns.0.source_embedding"]) - stored.source_vocab_size)


def _weight_names(config: MemoryConfig) -> WeightNames:
    from ida_nmt.models.memory.growth import build

    return {name: [name] for name in build(config).state_dict()}


MEMORY_RNN = moses_family(name=_NAME, config=_config, weight_names=_weight_names)
