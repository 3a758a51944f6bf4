"""The config and parameter files of a Sockeye folder, read and written without Sockeye."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor

from ida_nmt.checkpoints import sockeye
from ida_nmt.checkpoints.file_names import SOCKEYE_WEIGHTS
from ida_nmt.checkpoints.mxnet import is_mxnet, read_mxnet
from ida_nmt.checkpoints.tensors import Weights, read_tensors
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.models.transformer.positions import sinusoids
from ida_nmt.workspace.errors import IdaError, first_line
from ida_nmt.workspace.storage import Json

_READABLE, _WRITTEN = re.compile(r"3\.[01]\.|2\.3\."), "3.1.34"
_KEYS_AND_VALUES = (".ff_in.weight", ".ff_kv.weight")
_MXNET_NAMES = {"gamma": "weight", "beta": "bias", "embed_weight": "embedding.weight"}


class _Loader(yaml.SafeLoader):
    """Reads Sockeye's class tags as plain mappings, so that a config can build no object."""


_Loader.add_multi_constructor("!", lambda loader, _, node: loader.construct_mapping(node, deep=True))
_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.construct_sequence)  # type: ignore[type-var]


class _Tagged(dict[str, Any]):
    def __init__(self, tag: str, **values: Any) -> None:
        super().__init__(values)
        self.tag = tag


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(_Tagged, lambda dumper, values: dumper.represent_mapping(f"!{values.tag}", dict(values)))


def is_sockeye(folder: Path) -> bool:
    return (folder / "config").is_file() and (folder / "version").is_file()


def read_sockeye_config(folder: Path) -> Json:
    version = (folder / "version").read_text(errors="replace").strip()
    if not _READABLE.match(version):
        raise IdaError(f"{folder} is from Sockeye {version[:20]}. Give a model from Sockeye 2.3, 3.0 or 3.1.")
    try:
        return dict(yaml.load((folder / "config").read_bytes(), _Loader))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise IdaError(f"{folder / 'config'} is damaged ({first_line(error)}). Restore it.") from None


def _regrouped(name: str, weight: Tensor, outer: int, inner: int) -> Tensor:
    """Sockeye's rows for keys and values alternate head by head; ours hold all keys, then all values."""
    if not name.endswith(_KEYS_AND_VALUES):
        return weight
    width = weight.shape[1]
    queries, rest = weight.split([len(weight) - 2 * width, 2 * width])
    return torch.cat([queries, rest.reshape(outer, inner, -1, width).transpose(0, 1).reshape(-1, width)])


def _from_mxnet(path: Path, config: Json) -> dict[str, Tensor]:
    tensors = {}
    for name, array in read_mxnet(path).items():
        module, _, kind = name.rpartition(".")
        tensors[f"{module}.{_MXNET_NAMES.get(kind, kind)}"] = torch.from_numpy(array)
    # A tied tensor is stored once, under the last of its names.
    shared, tied = sockeye.tying_of(config)
    if tied:
        tensors[sockeye.TARGET] = tensors[sockeye.OUTPUT]
    if shared:
        tensors[sockeye.SOURCE] = tensors[sockeye.TARGET]
    return tensors


def read_sockeye_tensors(path: Path, config: Json) -> dict[str, Tensor]:
    tensors = _from_mxnet(path, config) if is_mxnet(path) else read_tensors(path)
    heads = config["config_encoder"]["attention_heads"]
    try:
        return {name: _regrouped(name, tensor, heads, 2) for name, tensor in tensors.items() if "traced" not in name}
    except RuntimeError:  # features that change these shapes are refused by name, from the config
        return {}


def _model_config(config: TransformerConfig, sizes: Mapping[str, int], statistics: Json) -> _Tagged:
    length = config.trained_length
    lengths = {"max_seq_len_source": length, "max_seq_len_target": length}
    before, after = sockeye.SEQUENCES[config.pre_norm]

    def stack(layers: int, units: int) -> _Tagged:
        return _Tagged(
            "TransformerConfig",
            act_type=next(name for name, ours in sockeye.ACTIVATIONS.items() if ours == config.activation),
            attention_heads=config.heads,
            depth_key_value=config.width,
            dropout_act=config.activation_dropout,
            dropout_attention=config.attention_dropout,
            dropout_prepost=config.dropout,
            feed_forward_num_hidden=units,
            model_size=config.width,
            num_layers=layers,
            positional_embedding_type="fixed",
            postprocess_sequence=after,
            preprocess_sequence=before,
            **lengths,
        )

    def embedding(side: str) -> _Tagged:
        return _Tagged("EmbeddingConfig", dropout=0.0, num_embed=config.width, num_factors=1, vocab_size=sizes[side])

    data = {"data_statistics": _Tagged("DataStatistics", **statistics), **lengths}
    return _Tagged(
        "ModelConfig",
        config_data=_Tagged("DataConfig", num_source_factors=1, num_target_factors=1, **data),
        config_embed_source=embedding("source"),
        config_embed_target=embedding("target"),
        config_encoder=stack(config.encoder_layers, config.encoder_ff_width),
        config_decoder=stack(config.decoder_layers, config.decoder_ff_width),
        vocab_source_size=sizes["source"],
        vocab_target_size=sizes["target"],
        weight_tying_type=sockeye.TYING[config.shared_embeddings, config.tied_output],
    )


def write_sockeye(folder: Path, config: TransformerConfig, weights: Weights, statistics: Json | None = None) -> None:
    """A Sockeye 3 model, but for its vocabularies. Of the training data's `statistics`, it needs the length ratio."""
    assert config.trained_length is not None
    names = sockeye.SOCKEYE.weight_names(config).items()
    tensors = {name: _regrouped(name, weights[ours], 2, config.heads) for ours, (name,) in names}
    tensors.setdefault(sockeye.TARGET, tensors[sockeye.SOURCE])
    tensors.setdefault(sockeye.OUTPUT, tensors[sockeye.TARGET])
    tensors.setdefault(sockeye.OUTPUT_BIAS, torch.zeros(len(tensors[sockeye.OUTPUT])))
    positions = sinusoids(dataclasses.replace(config, max_length=config.trained_length))
    tensors |= {"encoder.pos_embedding.weight": positions, "decoder.pos_embedding.weight": positions}
    with (folder / SOCKEYE_WEIGHTS).open("wb") as file:
        torch.save(tensors, file)

    sizes = {"source": len(tensors[sockeye.SOURCE]), "target": len(tensors[sockeye.TARGET])}
    # Sockeye stops a translation at the mean ratio plus two deviations: by default, where we stop.
    statistics = statistics or {"length_ratio_mean": 1.0, "length_ratio_std": 1.0}
    (folder / "config").write_text(yaml.dump(_model_config(config, sizes, statistics), Dumper=_Dumper))
    (folder / "version").write_text(_WRITTEN)
