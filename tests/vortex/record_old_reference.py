"""Records zstd frames that share a dictionary, which the reference no longer writes.

Run with `vortex-data` 0.56.0.
"""

from pathlib import Path

import pyarrow as pa
import vortex

# Lists keep enough values in one chunk for a dictionary to be trained.
VALUES = 70_000
texts = [f"https://example.org/page/{i}" if i % 100 == 0 else "" for i in range(VALUES)]
lists = pa.ListArray.from_arrays(range(0, VALUES + 1, 100), texts)
path = Path(__file__).parent / "recordings/zstd_dictionary.vortex"
vortex.io.VortexWriteOptions.compact().write_path(pa.table({"pages": lists}), str(path))
