"""Pack the Spark connector's classes with its native library and all that this loads.

Run by the Python of requirements-wheel.txt.
"""

import argparse
import platform
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tools.bundle import bundle
from tools.make_wheel import copy_licences


def make_jar(classes: Path, library: Path, jar: Path) -> None:
    libraries = classes.with_name("libraries")
    bundle(library, libraries / library.name, libraries)
    names = sorted((file.name for file in libraries.iterdir()), key=library.name.__ne__)
    native = f"io/varlake/spark/linux-{platform.machine()}"
    jar.parent.mkdir(parents=True, exist_ok=True)
    draft = jar.with_suffix(".part")
    with (
        ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        tempfile.TemporaryDirectory() as scratch,
    ):
        archive.writestr("META-INF/MANIFEST.MF", "Manifest-Version: 1.0\n")
        archive.writestr(f"{native}/index", "\n".join(names))
        copy_licences(Path(sys.prefix), Path(scratch) / "META-INF/licenses")
        for folder, prefix in (classes, ""), (Path(scratch), ""), (libraries, native):
            for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                archive.write(file, Path(prefix) / file.relative_to(folder))
    draft.replace(jar)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "classes", "library", "jar":
        parser.add_argument(argument, type=Path)
    args = parser.parse_args()
    make_jar(args.classes, args.library, args.jar)
