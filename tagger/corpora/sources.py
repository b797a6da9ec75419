"""Resolving the input names that a user passes to lists of files."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from tagger.core.errors import InputError
from tagger.core.logging import log_warning
from tagger.io.directories import list_text_files
from tagger.io.streams import STDIN, Source, get_extension, strip_compression_extension
lazy from tagger.corpora.treebanks import resolve_treebank_files

SPLITS = ("train", "dev", "test")
CONLLU_EXTENSIONS = (".conllu", ".conllx", ".conllup", ".cupt")


class FileName(str):
    """A string that is a file name, for parameters that treat a plain string as text."""

    __slots__ = ()


def is_nltk_corpus(name: Source) -> bool:
    """Return whether `name` is a string of the form "nltk:NAME"."""
    return isinstance(name, str) and name.startswith("nltk:")


def is_treebank(name: Source) -> bool:
    """Return whether `name` is a string of the form "ud:NAME"."""
    return isinstance(name, str) and name.startswith("ud:")


def resolve_input_files(
    name: Source, split: str | None = None, should_skip: Callable[[Path], bool] | None = None
) -> list[Source]:
    """Resolve an input name to files, and log a warning that lists any skipped files.

    Args:
        name: A file, a directory, "ud:NAME", "nltk:NAME" or `STDIN`.
        split: The split to select if `name` is a treebank. For "ud:NAME", the default is "test".
        should_skip: Returns True for additional files of a directory to skip.

    Returns:
        The files of a directory or treebank, and otherwise `[name]`.

    Raises:
        InputError: `name` does not exist, or has no files to read.
        UsageError: "ud:NAME" is not in the catalogue.
    """
    if is_treebank(name):
        return list(resolve_treebank_files(str(name).removeprefix("ud:"), split or "test"))
    if is_nltk_corpus(name) or name == STDIN:
        return [name]
    if not os.path.exists(name):
        raise InputError("no such file or directory", os.fspath(name))
    if not os.path.isdir(name):
        return [name]
    candidates, skipped = list_text_files(name)
    if split:
        candidates = _select_split(candidates, split, os.fspath(name))
    files: list[Source] = []
    for file in candidates:
        if should_skip and should_skip(file):
            skipped.append(file)
        else:
            files.append(file)
    if skipped:
        names = ", ".join(repr(str(file.relative_to(name))) for file in sorted(skipped))
        log_warning(f"Skipped in {os.fspath(name)!r}: {names}. To read such a file, name it.")
    if not files:
        raise InputError("this directory has no files to read", os.fspath(name))
    return files


def get_split_name(file: Source) -> str | None:
    """Return the last of `SPLITS` that is a component of the name of `file`, or None."""
    parts = re.split(r"[-_.]", strip_compression_extension(file).stem.lower())
    return next((part for part in reversed(parts) if part in SPLITS), None)


def _select_split(files: list[Path], split: str, directory: str) -> list[Path]:
    """Return the files of `split` if `directory` is a treebank, and otherwise all of `files`."""
    conllu_files = [file for file in files if get_extension(file) in CONLLU_EXTENSIONS]
    splits = {file: get_split_name(file) for file in conllu_files}
    if not any(splits.values()):
        return files
    selected = [file for file, file_split in splits.items() if file_split in (split, None)]
    if not selected:
        raise InputError(f"this treebank has no {split} split: name one of its files", directory)
    if len(selected) < len(files):
        names = ", ".join(repr(file.name) for file in files if file not in selected)
        log_warning(
            f"{directory!r} is a treebank, so only its {split} split is read, and not {names}."
        )
    return selected
