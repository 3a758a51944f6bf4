"""Stored Fisher information: a folder with the tensors, and a manifest that ties them to a model's weights."""

from pathlib import Path

from torch import Tensor

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.checkpoints.tensors import Weights, read_tensors, write_tensors
from ida_nmt.workspace.atomic import atomic_folder
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.fingerprint import fingerprint_files
from ida_nmt.workspace.storage import Json, read_manifest, write_manifest

MANIFEST = "fisher.json"
_TENSORS = "fisher.safetensors"


def write_fisher(folder: Path, fisher: Weights, model: ModelFolder, details: Json) -> Json:
    with atomic_folder(folder) as draft:
        write_tensors(draft / _TENSORS, fisher)
        checksum = fingerprint_files([draft / _TENSORS])
        manifest = {"model": model.name, "weights": model.weights_fingerprint, "checksum": checksum} | details
        write_manifest(draft / MANIFEST, manifest)
    return manifest


def read_fisher_manifest(folder: Path, model: ModelFolder) -> Json | None:
    """Refuses a Fisher file that belongs to other weights."""
    manifest = read_manifest(folder / MANIFEST)
    if manifest is not None and manifest["weights"] != model.weights_fingerprint:
        raise IdaError(
            f"The Fisher file in {folder} was made from other weights ({manifest['model']}) than those now in "
            f"{model.name}. Run `ida-nmt fisher` for this model, or point --fisher at the right folder."
        )
    return manifest


def read_fisher(folder: Path, manifest: Json) -> dict[str, Tensor]:
    path = folder / _TENSORS
    if not path.is_file() or fingerprint_files([path]) != manifest["checksum"]:
        raise IdaError(f"{path} is missing or damaged. Run `ida-nmt fisher` again.")
    return {name: tensor.float() for name, tensor in read_tensors(path).items()}
