"""Run clang-tidy on the given .cc files, skipping those that were clean with the same inputs."""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tools.locations import CACHE, ROOT

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@cache
def included_files(file: Path, folders: tuple[Path, ...]) -> list[Path]:
    """The project's headers that a file names, even in a branch that the preprocessor skips."""
    names = INCLUDE.findall(file.read_text(encoding="utf-8"))
    candidates = (folder / name for name in names for folder in (file.parent, *folders))
    return [path.resolve() for path in candidates if path.is_file()]


def inputs_of(source: Path, command: list[str]) -> set[Path]:
    folders = tuple(Path(word[2:]) for word in command if word.startswith("-I"))
    found = {source}
    pending = [source]
    while pending:
        new = set(included_files(pending.pop(), folders)) - found
        found |= new
        pending.extend(new)
    settings = (folder / ".clang-tidy" for folder in source.parents)
    return found | {file for file in settings if file.is_file()}


@cache
def toolchain() -> str:
    """Stands for clang-tidy and the system headers: the environment that holds them."""
    program = shutil.which("clang-tidy") or sys.exit("clang-tidy is not on PATH; use ./dev lint")
    return f"{program} {Path(program).stat().st_mtime_ns}"


def stamp_of(source: Path, command: list[str]) -> Path:
    parts = [toolchain(), shlex.join(command)]
    for file in sorted(inputs_of(source, command)):
        parts += [str(file), file.read_text(encoding="utf-8")]
    text = "\0".join(parts).replace(str(ROOT), "")
    return CACHE / "tidy" / hashlib.sha256(text.encode()).hexdigest()


def check(build: Path, source: Path, stamp: Path) -> bool:
    command = ["clang-tidy", "--quiet", "-p", str(build), str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="", flush=True)
        return False
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    build = args.build.resolve()
    # Sources are globbed, so a new file is unknown until the build files are brought up to date.
    subprocess.run(["ninja", "--quiet", "build.ninja"], cwd=build, check=True)
    database = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): shlex.split(entry["command"]) for entry in database}
    sources = sorted(file.resolve() for file in args.files if file.suffix == ".cc")
    if strays := [str(source) for source in sources if source not in commands]:
        sys.exit(f"no target builds {', '.join(strays)}")

    stamps = {source: stamp_of(source, commands[source]) for source in sources}
    changed = [source for source in sources if not stamps[source].exists()]
    print(f"clang-tidy: {len(changed)} of {len(sources)} files to check", flush=True)
    headers = {word for source in changed for word in commands[source] if word.endswith(".pch")}
    if headers:
        targets = [os.path.relpath(header, build) for header in headers]
        subprocess.run(["ninja", "--quiet", *targets], cwd=build, check=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda source: check(build, source, stamps[source]), changed))
    if not all(clean):
        sys.exit(f"clang-tidy: {clean.count(False)} files have findings")


if __name__ == "__main__":
    main()
