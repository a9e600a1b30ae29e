"""The copy of the source that goes into the package, to build the binding for another torch."""

import hashlib
import shutil
from pathlib import Path

# Both lie beside the libraries.
FOLDER = "csrc"
DIGEST = "csrc.sha256"

_SUFFIXES = (".cpp", ".h")


def _files(source_root: Path) -> list[Path]:
    return sorted(path for path in source_root.rglob("*") if path.suffix in _SUFFIXES)


def digest(source_root: Path) -> str:
    """Covers the source and the recipe. It is stored, so that an import reads one file."""
    hasher = hashlib.sha256()
    for path in [*_files(source_root), *sorted(Path(__file__).parent.glob("*.py"))]:
        hasher.update(path.read_bytes())
    return hasher.hexdigest()


def copy(source_root: Path, destination: Path) -> None:
    for path in _files(source_root):
        target = destination / path.relative_to(source_root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, target)
