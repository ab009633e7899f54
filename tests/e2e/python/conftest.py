import os
from importlib.util import find_spec

# ./dev test builds the package and puts it on the path. In CI its absence is an error.
if find_spec("varlake") is None and "CI" not in os.environ:
    collect_ignore_glob = ["test_*.py"]
