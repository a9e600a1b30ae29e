"""Installs the last commit in each way, in a new virtual environment, and runs the main example.

The environments borrow torch and the other dependencies from the Python that runs this.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tabulate import tabulate

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "building its binding"
SOURCES = ("sdist", "git", "wheel")


class Workspace:
    """Each install reuses one path, so that a compiler cache serves all but the first."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.clone, self.environment = folder, folder / "clone", folder / "venv"
        self.python = self.environment / "bin/python"
        self.variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self.variables["STRICTOPS_CACHE"] = str(self.environment / "cache")
        folder.mkdir(parents=True)
        self.run("git", "clone", ROOT, self.clone)

    def run(
        self, *command: str | Path, inside: Path | None = None, compiler: str | None = None
    ) -> str:
        done = subprocess.run(
            command,
            cwd=inside or self.folder,
            env=self.variables | ({"CXX": compiler} if compiler else {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
        return done.stdout

    def borrow(self, *first: Path) -> None:
        (site,) = self.environment.glob("lib/python*/site-packages")
        (site / "borrowed.pth").write_text(
            "\n".join([*map(str, first), sysconfig.get_path("purelib")])
        )

    def pip(self, *arguments: str | Path) -> None:
        self.run(self.python, "-m", "pip", "--no-cache-dir", *arguments)

    def requirement(self, source: str, options: list[str]) -> str | Path:
        dist = self.folder / "dist"
        for stale in (dist, self.clone / "build"):
            shutil.rmtree(stale, ignore_errors=True)
        if source == "git":
            return f"git+{self.clone.as_uri()}"
        if source == "wheel":
            self.pip("wheel", "--no-deps", "--wheel-dir", dist, *options, self.clone)
        else:
            self.run(sys.executable, "setup.py", "sdist", "--dist-dir", dist, inside=self.clone)
        (built,) = dist.iterdir()
        return built

    def install(self, source: str, *, isolated: bool) -> None:
        venv.create(self.environment, clear=True, symlinks=True, with_pip=True)
        self.borrow()
        options = [] if isolated else ["--no-build-isolation"]
        if not isolated:
            self.pip("install", "setuptools>=77", "ninja")
        self.pip("install", *options, self.requirement(source, options))

    def try_out(self) -> list[str]:
        """The torch in use, and where the binding came from."""
        first = self.run(self.python, self.clone / "examples/images.py")
        version, package = self.run(
            self.python,
            "-c",
            "import strictops as s; print(s.info().torch_version, s.__path__[0])",
            compiler="no-such-compiler",
        ).split()[-2:]
        if not (
            Path(package).is_relative_to(self.environment) and Path(package, "py.typed").exists()
        ):
            sys.exit(f"{package} is not this install, or has no py.typed")
        return [version, "on first import" if NOTICE in first else "by the install"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.installs", description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder outside the checkout")
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument(
        "--other-torch",
        nargs="+",
        type=Path,
        default=[],
        metavar="SITE_PACKAGES",
        help="swap in each of these torches under the last install, and run the example again",
    )
    arguments = parser.parse_args()
    workspace = Workspace(arguments.folder.resolve())
    rows = []
    for source in arguments.sources:
        for isolated in (True, False):
            print(f"installing from {source}, {isolated=}", file=sys.stderr)
            workspace.install(source, isolated=isolated)
            rows.append([source, "yes" if isolated else "no", *workspace.try_out()])
    for site in arguments.other_torch:
        print(f"swapping in the torch of {site}", file=sys.stderr)
        workspace.borrow(site.resolve())
        rows.append([*rows[-1][:2], *workspace.try_out()])
    print(tabulate(rows, ["source", "isolated", "torch", "binding built"]))


if __name__ == "__main__":
    main()
