"""List the treebanks in the catalogue, or download some."""

import argparse
import sys

from tagger.core.terminal import escape_controls, format_table
from tagger.corpora.treebanks import find_local_files, find_user_file, get_treebank, load_catalogue
lazy from tagger.corpora.downloads import fetch_treebank_file, read_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tagger corpora` to `parser`."""
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="show the treebanks, and which are on this machine")
    get_parser = actions.add_parser("get", help="download treebanks, to be named as ud:NAME")
    get_parser.add_argument("names", nargs="+", metavar="NAME", help="such as en_ewt")


def run(args: argparse.Namespace) -> None:
    """Run `tagger corpora` with the parsed `args`."""
    if args.action == "get":
        _download_treebanks(args.names)
        return
    rows = [("Name", "Treebank", "Licence", "Splits", "On this machine")]
    for treebank in load_catalogue().values():
        local_splits = [split for split in treebank.splits if find_local_files(treebank, split)]
        splits = " ".join(treebank.splits), " ".join(local_splits) or "-"
        rows.append((treebank.name, treebank.title, treebank.license, *splits))
    print(format_table(rows))


def _download_treebanks(names: list[str]) -> None:
    for treebank in [get_treebank(name) for name in names]:
        print(f"{treebank.format_source()}\nLicence: {treebank.format_terms()}", file=sys.stderr)
        for part in treebank.blobs:
            # `ud:NAME` uses any readable file in TAGGER_CORPORA, regardless of its checksum.
            if user_path := find_user_file(treebank.name, part):
                read_file(user_path)
            print(escape_controls(str(user_path or fetch_treebank_file(treebank, part))))
