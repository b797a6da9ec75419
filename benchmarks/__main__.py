"""`python -m benchmarks [NAME...]` prints the tables of the named modules, or of them all."""

import importlib
import os
import platform
import sys
import time
from importlib import metadata

from benchmarks.common import FAILED_ROWS, SKIPPED_ROWS, handle_row_errors
from tagger.core.jit import enable_compilation

MODULES = [
    "headline",
    "accuracy",
    "penn",
    "lemmas",
    "raw_text",
    "rescoring",
    "refinement",
    "suspects",
    "speed",
    "first_run",
    "scale",
    "hmm",
]
PACKAGES = [
    "numpy",
    "numba",
    "nltk",
    "spacy",
    "rustling",
    "python-crfsuite",
    "jieba",
    "hmmlearn",
    "simplemma",
]


def print_environment() -> None:
    """Print the hardware and the versions of Python and `PACKAGES`."""
    print(
        f"{platform.machine()}, {os.process_cpu_count()} cores, Python {platform.python_version()}"
    )
    versions = []
    for package in PACKAGES:
        try:
            versions.append(f"{package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            versions.append(f"no {package}")
    print(", ".join(versions))


def main(names: list[str]) -> None:
    """Run the benchmark modules in `names`, or all if it is empty. Exit with 1 if a row fails."""
    for name in names:
        if name not in MODULES:
            sys.exit(f"unknown benchmark {name}: expected one of {', '.join(MODULES)}")
    print_environment()
    enable_compilation()  # Otherwise a timed call could run beside a background compilation.
    for name in names or MODULES:
        print(f"\n## {name}", flush=True)
        start = time.perf_counter()
        with handle_row_errors(f"The rest of {name}"):
            importlib.import_module(f"benchmarks.{name}").run()
        print(f"\n({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    if SKIPPED_ROWS:
        print("\nNot run, for lack of data or a peer:", *SKIPPED_ROWS, sep="\n- ")
    if FAILED_ROWS:
        print("\nFAILED:", *FAILED_ROWS, sep="\n- ")
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1:])
