"""Pack the Python package and the command of a finished build as a wheel.

Run by the Python of requirements-wheel.txt.
"""

import argparse
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from wheel.wheelfile import WheelFile

from tools.build_backend import version
from tools.bundle import bundle
from tools.locations import ROOT


def metadata() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", project["name"]),
        ("Version", version()),
        ("Summary", project["description"]),
        ("License-Expression", project["license"]),
        ("Requires-Python", project["requires-python"]),
        *(("Requires-Dist", requirement) for requirement in project["dependencies"]),
        ("Description-Content-Type", "text/markdown"),
    ]
    header = "".join(f"{name}: {value}\n" for name, value in fields)
    return f"{header}\n{(ROOT / project['readme']).read_text()}"


def tag(binaries: list[Path]) -> str:
    """Names the newest glibc that any of them needs."""
    needs = subprocess.run(["readelf", "-V", *binaries], check=True, capture_output=True).stdout
    glibc = max(map(int, re.findall(rb"GLIBC_2\.(\d+)", needs)))
    return f"cp311-abi3-manylinux_2_{glibc}_{platform.machine()}"


def copy_licences(prefix: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", folder)
    shutil.copy(ROOT / "python/NOTICE", folder)
    for file in prefix.glob("lib/python*/site-packages/pyarrow-*.dist-info/licenses/*.txt"):
        shutil.copy(file, folder / f"arrow-{file.name}")


def make_wheel(build: Path, folder: Path, jar: Path | None) -> Path:
    name = f"varlake-{version()}"
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        package, info = top / "varlake", top / f"{name}.dist-info"
        unwanted = shutil.ignore_patterns("__pycache__", "*.part", "_jars")
        shutil.copytree(
            build / "python/varlake", package, ignore=unwanted, ignore_dangling_symlinks=True
        )
        if jar is not None:
            (package / "_jars").mkdir()
            shutil.copy(jar, package / "_jars")
        command = package / "_bin/varlake"
        command.parent.mkdir()
        bundle(build / "bin/varlake", command, package / "_libraries")
        (scripts := top / f"{name}.data/scripts").mkdir(parents=True)
        Path(shutil.copy(ROOT / "python/varlake-command", scripts / "varlake")).chmod(0o755)

        tags = tag([command, *package.rglob("*.so*")])
        copy_licences(Path(sys.prefix), info / "licenses")
        (info / "METADATA").write_text(metadata())
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tags}\n")
        folder.mkdir(parents=True, exist_ok=True)
        target = folder / f"{name}-{tags}.whl"
        with WheelFile(target, "w") as wheel:
            wheel.write_files(top)
    return target


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jar", type=Path, help="the Spark connector")
    args = parser.parse_args()
    print(make_wheel(args.build, args.folder, args.jar))
