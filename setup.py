"""Builds the kernel libraries, and the binding too where torch can be imported."""

import importlib
import importlib.util
import shutil
import sys
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
SOURCE_ROOT = ROOT / "csrc"
PACKAGE = ROOT / "ops/strictops"

# The recipe is imported by itself, since the package around it needs torch and a finished build.
sys.path.append(str(PACKAGE))
ninja = importlib.import_module("_build.ninja")
kernels = importlib.import_module("_build.kernels")
transform_functions = importlib.import_module("_build.transform_functions")
binding = importlib.import_module("_build.binding") if importlib.util.find_spec("torch") else None
sys.path.pop()


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class BuildNative(build_ext):
    def run(self) -> None:
        libraries = [
            kernels.kernel_library(name, SOURCE_ROOT) for name in kernels.chosen_backends()
        ]
        installed_names = [library.file_name for library in libraries]
        if binding:
            libraries.append(binding.binding_library(SOURCE_ROOT))
            installed_names.append(binding.binding_name(SOURCE_ROOT))
        directory = ROOT / "build/native"
        ninja.build(libraries, SOURCE_ROOT, directory, quiet=False)

        in_checkout = self.inplace or self.editable_mode
        package = PACKAGE if in_checkout else Path(self.build_lib) / "strictops"
        target = package / "lib"
        shutil.rmtree(target, ignore_errors=True)
        # The source goes along, to build the binding for another torch.
        shutil.copytree(
            SOURCE_ROOT, target / "csrc", ignore=shutil.ignore_patterns("*.cu", "*.cuh")
        )
        for library, name in zip(libraries, installed_names, strict=True):
            shutil.copy(directory / library.file_name, target / name)
        functions = transform_functions.module_text(SOURCE_ROOT)
        (package / transform_functions.MODULE).write_text(functions, encoding="utf-8")


setup(
    package_dir={"": "ops"},
    packages=find_packages("ops"),
    package_data={"strictops": ["py.typed", "*.json"]},
    distclass=NativeDistribution,
    cmdclass={"build_ext": BuildNative},
)
