"""From a model's name to a folder on this machine."""

from pathlib import Path

from ida_nmt.checkpoints.file_names import TEXT_FILES, require_own_files
from ida_nmt.workspace.errors import IdaError, first_line

_PATIENCE_SECONDS = 10


def locate(model: str) -> Path:
    if Path(model).is_dir():
        require_own_files(Path(model))
        return Path(model)
    if Path(model).is_absolute():
        raise IdaError(f"There is no model folder at {model}. Check the path.")

    from huggingface_hub import model_info, snapshot_download

    # The hub client raises its HTTP library's errors as well as its own.
    outage = None
    try:
        model_info(model, timeout=_PATIENCE_SECONDS)  # a download would wait for a silent hub forever
    except Exception as error:
        outage = error

    def fetched(*patterns: str) -> Path:
        return Path(snapshot_download(model, allow_patterns=list(patterns), local_files_only=outage is not None))

    try:
        # Repositories hold the same weights in several formats; one is enough.
        folder = fetched("*.json", "model*.safetensors", *TEXT_FILES)
        return folder if any(folder.glob("model*.safetensors")) else fetched("pytorch_model*.bin")
    except Exception as error:
        raise IdaError(
            f"'{model}' is not a folder, and the Hugging Face hub did not supply it ({first_line(outage or error)}). "
            "Check the name and the connection, or give the path of a downloaded copy."
        ) from error
