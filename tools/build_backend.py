"""Lets pip install from source: the wheel is that of ./dev wheel, which sets up its own tools."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def version() -> str:
    found = re.findall(r"project\(Varlake VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return str(found[0])


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip isolates a build through these, which would hide the tools' own packages.
    hidden = ("PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = ["bash", str(ROOT / "dev"), "wheel", wheel_directory]
    made = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True)
    return Path(made.stdout.strip()).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"varlake-{version()}"
    archive = Path(sdist_directory).resolve() / f"{name}.tar.gz"
    information = f"{name}/PKG-INFO:Metadata-Version: 2.4\nName: varlake\nVersion: {version()}\n"
    options = [f"--prefix={name}/", f"--add-virtual-file={information}", f"--output={archive}"]
    subprocess.run(["git", "-C", ROOT, "archive", *options, "HEAD"], check=True)
    return archive.name
