"""Builds the kernel libraries, and the binding too where torch can be imported."""

import importlib
import importlib.util
import os
import shutil
import sys
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

try:
    from setuptools.command.bdist_wheel import bdist_wheel
except ImportError:
    # Without build isolation, pip does not install what the build requires.
    sys.exit(
        "strictops needs a newer setuptools to build. Run `pip install 'setuptools>=77' ninja`."
    )

ROOT = Path(__file__).resolve().parent
SOURCE_ROOT = ROOT / "csrc"
PACKAGE = ROOT / "ops/strictops"

# The recipe is imported by itself, since the package around it needs torch and a finished build.
sys.path.append(str(PACKAGE))
ninja = importlib.import_module("_build.ninja")
kernels = importlib.import_module("_build.kernels")
sources = importlib.import_module("_build.sources")
transform_functions = importlib.import_module("_build.transform_functions")
binding = importlib.import_module("_build.binding") if importlib.util.find_spec("torch") else None
sys.path.pop()


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        # The libraries are loaded through ctypes, and use only the stable ABI of Python.
        return "py3", "none", super().get_tag()[2]


class BuildNative(build_ext):
    def run(self) -> None:
        try:
            self.build_package()
        except ninja.BuildError as error:
            raise CompileError(error) from None

    def build_package(self) -> None:
        in_checkout = self.inplace or self.editable_mode
        libraries = [
            kernels.kernel_library(name, SOURCE_ROOT) for name in kernels.chosen_backends()
        ]
        installed_names = [library.file_name for library in libraries]
        digest = sources.digest(SOURCE_ROOT)
        if binding:
            # File by file, an edit is quicker to compile, and the whole is several times slower.
            unity = os.environ.get("STRICTOPS_UNITY") != "0"
            libraries.append(binding.binding_library(SOURCE_ROOT, unity=unity))
            installed_names.append(binding.binding_name(digest))
        directory = ROOT / "build/native"
        # A terminal shows progress on one line, and anything else gets a line for each file.
        show = "progress" if self.verbose or sys.stdout.isatty() else "warnings"
        ninja.build(libraries, SOURCE_ROOT, directory, show=show)

        package = PACKAGE if in_checkout else Path(self.build_lib) / "strictops"
        target = package / "lib"
        shutil.rmtree(target, ignore_errors=True)
        sources.copy(SOURCE_ROOT, target / sources.FOLDER)
        (target / sources.DIGEST).write_text(digest)
        for library, name in zip(libraries, installed_names, strict=True):
            shutil.copy(directory / library.file_name, target / name)
        functions = transform_functions.module_text(SOURCE_ROOT)
        (package / transform_functions.MODULE).write_text(functions, encoding="utf-8")


setup(
    package_dir={"": "ops"},
    packages=find_packages("ops"),
    package_data={"strictops": ["py.typed", "*.json"]},
    distclass=NativeDistribution,
    cmdclass={"bdist_wheel": AnyPythonWheel, "build_ext": BuildNative},
)
