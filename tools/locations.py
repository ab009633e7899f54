"""Where the demo, the tests and the benchmark find things."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("VARLAKE_CACHE", Path.home() / ".cache/varlake"))
SHARED_DATA = Path(os.environ.get("VARLAKE_SHARED", ROOT.parent / "shared")) / "data"
VARLAKE = Path(os.environ.get("VARLAKE_BIN", ROOT / "build/release/bin/varlake")).resolve()
