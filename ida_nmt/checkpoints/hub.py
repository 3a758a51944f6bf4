"""From a model's name to a folder on this machine."""

from pathlib import Path

from ida_nmt.checkpoints.file_names import TEXT_FILES
from ida_nmt.workspace.errors import IdaError, first_line


def locate(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    if Path(model).is_absolute():
        raise IdaError(f"There is no model folder at {model}. Check the path.")

    from huggingface_hub import snapshot_download

    try:
        # Repositories hold the same weights in several formats; one is enough.
        folder = Path(snapshot_download(model, allow_patterns=["*.json", "model*.safetensors", *TEXT_FILES]))
        if not any(folder.glob("model*.safetensors")):
            folder = Path(snapshot_download(model, allow_patterns=["pytorch_model*.bin"]))
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        raise IdaError(
            f"'{model}' is not a folder, and the Hugging Face hub did not supply it ({first_line(error)}). "
            "Check the name and the connection, or give the path of a downloaded copy."
        ) from error
    return folder
