"""Copy a binary so that it loads private copies of its libraries, and needs nothing of conda's.

Run by the Python of requirements-wheel.txt, which has pyarrow and patchelf.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

#: What every Linux has. One unwinder must serve the whole process.
SYSTEM = re.compile(r"(libc|libm|libdl|librt|libpthread|libgcc_s|ld-linux[\w-]*)\.so")
RUNTIME = "libstdc++.so.6"


def patchelf(*arguments: object) -> str:
    command = [str(Path(sys.executable).with_name("patchelf")), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def private_name(soname: str) -> str:
    return soname.replace(".so", "-varlake.so", 1)


def copy_private(source: Path, target: Path, libraries: Path, search: list[Path]) -> None:
    """Copies a binary, and into `libraries` whatever it needs from the folders of `search`."""
    needed = [name for name in patchelf("--print-needed", source).split() if not SYSTEM.match(name)]
    if source.parent == search[0]:
        needed.remove(RUNTIME)  # pyarrow's libraries are built for old systems.
    draft = target.with_name(target.name + ".part")
    shutil.copyfile(source, draft)
    draft.chmod(0o755)
    subprocess.run(["strip", "--strip-debug", draft], check=True)
    for name in needed:
        library = next(folder / name for folder in search if (folder / name).exists())
        copy = libraries / private_name(name)
        if not copy.exists() or copy.stat().st_mtime < library.stat().st_ctime:
            copy_private(library, copy, libraries, search)
        patchelf("--replace-needed", name, copy.name, draft)
    if RUNTIME in needed:
        # The system's comes first, so that the process has one set of locales and exceptions. Ours
        # supplies only the functions that an older one lacks.
        patchelf("--add-needed", RUNTIME, draft)
    if target.parent == libraries:
        patchelf("--set-soname", target.name, draft)
    patchelf("--set-rpath", f"$ORIGIN/{os.path.relpath(libraries, target.parent)}", draft)
    draft.replace(target)


def bundle(binary: Path, target: Path, libraries: Path) -> None:
    pyarrow = Path(str(distribution("pyarrow").locate_file("pyarrow")))
    linked_from = [Path(folder) for folder in patchelf("--print-rpath", binary).strip().split(":")]
    libraries.mkdir(parents=True, exist_ok=True)
    copy_private(binary, target, libraries, [pyarrow, *linked_from])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "libraries", "binary", "target":
        parser.add_argument(argument, type=Path)
    args = parser.parse_args()
    bundle(args.binary, args.target, args.libraries)
