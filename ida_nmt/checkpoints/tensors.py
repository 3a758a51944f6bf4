"""Tensor files."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from ida_nmt.workspace.errors import IdaError, first_line

Weights = Mapping[str, Tensor]


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The tensors may be memory-mapped: copy those that must outlive the file."""
    try:
        if path.suffix != ".safetensors":
            return dict(torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path)))
        return load_file(path)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, TypeError, ValueError) as error:
        raise IdaError(f"{path} is damaged or holds more than tensors. Restore it, or make it again.") from error


def write_tensors(path: Path, tensors: Weights) -> None:
    path.touch()
    mode = path.stat().st_mode  # safetensors would leave the file readable by its owner alone
    try:
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, path, {"format": "pt"})
    except SafetensorError as error:
        raise IdaError(f"Cannot write {path} ({first_line(error)}). Free some disk space.") from error
    path.chmod(mode)
