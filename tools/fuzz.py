"""Fuzz the parsers under AddressSanitizer and UndefinedBehaviorSanitizer."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.fuzz_seeds import seeds
from tools.locations import CACHE, ROOT, SHARED_DATA

# With the inputs that a quick run tries: about two seconds of each.
TARGETS = {
    "variant": 10_000,
    "json": 3_000,
    "expression": 10_000,
    "avro": 3_000,
    "log": 2_000,
    "timeline": 500,
    "vortex": 500,
    "parquet": 500,
}
FINDINGS = ROOT / "tests/fuzz/findings"
LIMITS = ("-timeout=20", "-malloc_limit_mb=1024", "-rss_limit_mb=2048")


def fuzz(program: Path, target: str, corpus: Path, samples: list[Path], *flags: str) -> bool:
    """Earlier findings are tried first. A new one is left in the program's folder."""
    corpus.mkdir(parents=True, exist_ok=True)
    known = [path.read_bytes() for path in sorted((FINDINGS / target).glob("*"))]
    for seed in [*known, *seeds(target, samples)]:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    prefix = f"-artifact_prefix={program.parent}/{target}-"
    result = subprocess.run(
        [program, f"--{target}", corpus, prefix, "-print_funcs=0", *LIMITS, *flags],
        # The sanitizer does not see into the blocks of Arrow's own allocator.
        env=os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode != 0:
        print(re.sub(r"(?m)^#\d+\t.*\n", "", result.stderr))
        print(f"{target}: failed. To repeat it: {program} --{target} FILE", flush=True)
        return False
    edges = re.findall(r"cov: (\d+)", result.stderr)[-1]
    runs, seconds = re.findall(r"Done (\d+) runs in (\d+)", result.stderr)[-1]
    print(f"{target}: {int(runs):,} inputs in {seconds} s reached {int(edges):,} edges", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default: 600)")
    parser.add_argument("--quick", action="store_true", help="the seeded run of ./dev test")
    parser.add_argument("--program", type=Path, default=ROOT / "build/sanitize/bin/varlake_fuzz")
    args = parser.parse_args()
    if unknown := set(args.targets) - set(TARGETS):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")

    passed = True
    for target in args.targets or TARGETS:
        with tempfile.TemporaryDirectory() as fresh:
            if args.quick:
                corpus, samples = Path(fresh), [ROOT / "tests"]
                flags = ["-seed=1", "-keep_seed=1", f"-runs={TARGETS[target]}"]
            else:
                corpus, samples = CACHE / "fuzz" / target, [ROOT / "tests", SHARED_DATA]
                flags = [f"-max_total_time={args.seconds}"]
            passed &= fuzz(args.program, target, corpus, samples, *flags)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
