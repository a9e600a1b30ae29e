"""Finds the files of a checkpoint, for the other examples."""

from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError


def find_safetensors(path_or_name: str) -> list[Path]:
    """A .safetensors file, those in a folder, or those of a model on Hugging Face."""
    path = Path(path_or_name).expanduser()
    if path.is_file():
        return [path]
    if not path.is_dir():
        try:
            path = Path(snapshot_download(path_or_name, allow_patterns="*.safetensors"))
        except (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError) as error:
            cause = str(error).splitlines()[0]
            raise SystemExit(f"{path_or_name} is no file, folder or model: {cause}") from None
    files = sorted(path.glob("*.safetensors"))
    if not files:
        raise SystemExit(f"{path_or_name} has no .safetensors file")
    return files
