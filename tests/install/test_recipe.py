"""What the environment asks of the build reaches the compilers."""

import subprocess
from pathlib import Path

import pytest
import torch

from strictops._build import binding, kernels, ninja, sources

SOURCE_ROOT = Path(__file__).parents[2] / "csrc"


@pytest.mark.parametrize(
    "listed",
    [
        "9.0",
        "8.0;8.6 9.0a+PTX",
        "9.0 9.0",
        "12.0+PTX;Ada",
        "Ampere Hopper",
        "Ampere+Tegra",
        "Blackwell",
    ],
)
def test_architectures_are_those_of_torchs_extensions(listed, monkeypatch):
    from torch.utils.cpp_extension import _get_cuda_arch_flags

    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", listed)
    monkeypatch.setenv("NVCC", "true")
    command = kernels.kernel_library("cuda", SOURCE_ROOT).compiler
    assert sorted(command[1:]) == _get_cuda_arch_flags()


def test_native_and_unknown_architectures():
    assert kernels.architecture_flags("native") == ["-arch=native"]
    with pytest.raises(ninja.BuildError, match=r"has 'sm_90'; expected entries such as 9\.0"):
        kernels.architecture_flags("8.0;sm_90")


def test_max_jobs(monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("NINJA", "echo")
    monkeypatch.setenv("MAX_JOBS", "3")
    ninja.build([], SOURCE_ROOT, tmp_path, show="progress")
    assert capfd.readouterr().out.split() == ["-j3"]
    monkeypatch.setenv("MAX_JOBS", "many")
    with pytest.raises(ninja.BuildError, match="MAX_JOBS is 'many'"):
        ninja.build([], SOURCE_ROOT, tmp_path, show="progress")


def test_the_bindings_name_changes_with_torch_and_with_any_header(monkeypatch, tmp_path):
    sources.copy(SOURCE_ROOT, tmp_path)
    names = [binding.binding_name(sources.digest(tmp_path))]
    with (tmp_path / "element/math/rows.h").open("a") as header:
        header.write("\n")
    names.append(binding.binding_name(sources.digest(tmp_path)))
    for owner, attribute in ((torch, "__version__"), (torch.version, "git_version")):
        monkeypatch.setattr(owner, attribute, "another")
        names.append(binding.binding_name(sources.digest(tmp_path)))
    assert len(set(names)) == 4


def test_the_shipped_source_of_the_binding_compiles_as_one_file(tmp_path):
    """Two files with one private name would build in a checkout, and fail on a first import."""
    sources.copy(SOURCE_ROOT, tmp_path)
    library = binding.binding_library(tmp_path, unity=True)
    subprocess.run(
        [*library.compiler, *library.flags, f"-I{tmp_path}", "-fsyntax-only", "-xc++", "-"],
        input="".join(f'#include "{source}"\n' for source in library.sources),
        text=True,
        check=True,
    )
