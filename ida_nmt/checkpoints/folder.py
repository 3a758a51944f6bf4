"""A model that can be trained, opened for one language pair."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from ida_nmt.checkpoints.ct2 import export_ct2
from ida_nmt.checkpoints.file_names import MANIFEST, weight_files
from ida_nmt.checkpoints.model import Limits, Model
from ida_nmt.checkpoints.sockeye import SOCKEYE
from ida_nmt.checkpoints.sockeye_files import is_sockeye, read_sockeye_config, read_sockeye_tensors, write_sockeye
from ida_nmt.checkpoints.tensors import Weights, read_tensors, write_tensors
from ida_nmt.models.networks import Network, build_network
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.workspace.atomic import scratch_folder
from ida_nmt.workspace.errors import IdaError, UsageError, first_line
from ida_nmt.workspace.storage import Json, read_json, write_json, write_manifest


class ModelFolder(Model):
    def _read_kind(self) -> str:
        if is_sockeye(self.path):
            self.their_config = read_sockeye_config(self.path)
            return SOCKEYE.name
        if (self.path / "model.bin").is_file():
            raise IdaError(
                f"{self.name} is a CTranslate2 model, which can only translate. Give the model it came from."
            )
        if not (self.path / "config.json").is_file():
            raise IdaError(f"{self.name} holds no config.json. Give a Hugging Face, Sockeye or ida-nmt model.")
        self.their_config = read_json(self.path / "config.json")
        return str(self.their_config.get("model_type"))

    def _read_limits(self) -> Limits:
        self._opened = self._weight_dates()
        try:
            self.config = self.family.config(self.their_config, self._their_tensors())
        except KeyError as missing:
            raise IdaError(
                f"{self.name} lacks {missing}. Give a complete {self.family.name} translation model."
            ) from None
        except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise IdaError(f"The configuration of {self.name} is damaged ({first_line(error)}). Restore it.") from error
        return Limits(*(getattr(self.config, key) for key in Limits._fields))

    @property
    def _switches(self) -> Json:
        return self.config.switches()

    @property
    def transformer_config(self) -> TransformerConfig:
        if not isinstance(self.config, TransformerConfig):
            raise UsageError(f"{self.name} is an RNN, which no other format holds. Serve its folder as it is.")
        return self.config

    def padded(self, fisher: Weights) -> dict[str, Tensor]:
        """The Fisher information of the model that this one grew from, with none for what is new."""
        return dict(fisher)

    @property
    def ancestry(self) -> list[Json]:
        """The lineage of a model that is made from this one."""
        own = {"model": self.name, "weights": self.weights_fingerprint, "domains": self.manifest.get("domains", [])}
        return [*self.manifest.get("lineage", []), own]

    def _weight_dates(self) -> list[int]:
        return [path.stat().st_mtime_ns for path in weight_files(self.path)]

    def _their_tensors(self) -> dict[str, Tensor]:
        if self._weight_dates() != self._opened:
            raise IdaError(f"The weights of {self.name} were replaced while they were in use. Run the command again.")
        tensors: dict[str, Tensor] = {}
        for path in weight_files(self.path):
            tensors |= read_sockeye_tensors(path, self.their_config) if self.family is SOCKEYE else read_tensors(path)
        for name, aliases in self.family.aliases.items():
            found = [tensors[alias] for alias in (name, *aliases) if alias in tensors]
            if found:
                tensors[name] = found[0]
        return tensors

    def weights(self) -> dict[str, Tensor]:
        """A fresh fp32 copy under our names, with tied tensors once."""
        theirs = self._their_tensors()
        shapes = {name: tensor.shape for name, tensor in build_network(self.config).state_dict().items()}
        try:
            return {
                ours: torch.cat([theirs[part] for part in parts]).float().view(shapes[ours])
                for ours, parts in self.family.weight_names(self.config).items()
            }
        except (KeyError, RuntimeError) as error:
            raise IdaError(
                f"The weights of {self.name} do not fit its configuration ({first_line(error)}). Fetch it again."
            ) from error

    def network(self, *, dropout: float | None = None) -> Network:
        network = build_network(self.config if dropout is None else self.config.with_dropout(dropout))
        network.load_state_dict(self.weights(), strict=False)  # tied tensors come under one name only
        return network

    def weights_of(self, network: Network) -> dict[str, Tensor]:
        """What `weights` would give for this network; on a CPU, not a copy."""
        state = network.state_dict()
        return {name: state[name].cpu() for name in self.family.weight_names(self.config)}

    @contextmanager
    def as_ctranslate2(self, weights: Weights | None = None) -> Iterator[Path]:
        with scratch_folder(Path(tempfile.gettempdir())) as folder:
            export_ct2(folder, self.transformer_config, weights or self.weights(), self.pieces, "float32")
            yield folder

    def save(self, folder: Path, weights: Weights, details: Json) -> None:
        """Fills `folder` with a descendant of this model, in the format that this one came in."""
        self.save_weights(folder, weights)
        self.save_description(folder, details)

    def save_weights(self, folder: Path, weights: Weights) -> None:
        if self.family is SOCKEYE:
            write_sockeye(folder, self.transformer_config, weights, self.their_config["config_data"]["data_statistics"])
            return
        theirs: dict[str, Tensor] = {}
        for ours, parts in self.family.weight_names(self.config).items():
            tensor = weights[ours][None] if ours == "output_bias" else weights[ours]
            theirs |= {name: part.clone() for name, part in zip(parts, tensor.chunk(len(parts)), strict=True)}
        write_tensors(folder / "model.safetensors", theirs)

    def save_description(self, folder: Path, details: Json) -> None:
        if self.family is not SOCKEYE:
            precision = {key: "float32" for key in ("dtype", "torch_dtype") if key in self.their_config}
            write_json(folder / "config.json", self.their_config | precision)
        if (generation := self.path / "generation_config.json").is_file():
            shutil.copyfile(generation, folder / generation.name)
        self.save_text_files(folder)
        write_manifest(folder / MANIFEST, self.identity | {"lineage": self.ancestry} | details)
