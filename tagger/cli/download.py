"""Download a language's model, or list the available languages."""

import argparse
import os

from tagger.cli import options
from tagger.core.terminal import format_table
from tagger.corpora.treebanks import describe_choice, load_catalogue
from tagger.models import BUNDLED_MODELS, get_model_path
lazy from tagger.api.model_downloads import download


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tagger download` to `parser`."""
    help = "such as de, German or it_markit"
    parser.add_argument("languages", nargs="*", metavar="LANGUAGE", help=help)
    options.add_rescore_option(parser)


def run(args: argparse.Namespace) -> None:
    """Run `tagger download` with the parsed `args`."""
    if not args.languages:
        _print_languages()
    for language in args.languages:
        download(language, rescore=args.rescore)


def _print_languages() -> None:
    rows = [("Name", "Language", "Treebank", "Words", "Licence", "Commercial use", "Here")]
    notes = []
    used_codes = set(BUNDLED_MODELS)
    for treebank in load_catalogue().values():
        if treebank.train_words:
            name = treebank.name if treebank.code in used_codes else treebank.code
            used_codes.add(treebank.code)
            language, size = treebank.language, f"{treebank.train_words:,}"
            commercial = "yes" if treebank.commercial else "NO"
            cached = "yes" if os.path.isfile(get_model_path(treebank.name)) else "-"
            rows.append((name, language, treebank.name, size, treebank.license, commercial, cached))
            if description := describe_choice(treebank):
                notes.append((name, language, description))
    print(format_table(rows, right_aligned=[3]))
    print(f"\n{format_table([('Name', 'Language', 'Limitations and alternatives'), *notes])}")
    bundled_names = " and ".join(BUNDLED_MODELS)
    print(f"\n{bundled_names} come with the package. For the rest: tagger download NAME")
