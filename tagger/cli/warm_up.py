"""Compile now, so that no later command waits for the compiler."""

import argparse

from tagger.api.warm_up import warm_up
from tagger.core.errors import TaggerError
from tagger.core.jit import has_unsaved_code


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe `tagger warm-up`, which has no arguments, in `parser`."""
    parser.epilog = "The cache is in NUMBA_CACHE_DIR if that is set, and otherwise in the package."


def run(args: argparse.Namespace) -> None:
    """Run `tagger warm-up`. It fails if later processes would have to compile again."""
    warm_up()
    if has_unsaved_code():
        raise TaggerError("the machine code was not cached, so later runs will compile again")
