"""Selecting the files to tag, before anything is written."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tagger.api.file_tagging import FileTagger
from tagger.corpora.sources import resolve_input_files
from tagger.io.streams import Source


def collect_input_files(
    file_tagger: FileTagger, names: Sequence[Source], output_directory: Source | None
) -> list[tuple[Source, Source]]:
    """Expand the command's arguments into files, and check that each can be read.

    Args:
        file_tagger: Checks each file, if there are several.
        names: The files, directories and corpus names on the command line.
        output_directory: Skipped if it is a subdirectory of an input directory.

    Returns:
        Each input file, with the item of `names` that it came from.

    Raises:
        InputError: If a name does not exist, or one of several files is not text.
    """
    inputs: list[tuple[Source, Source]] = []
    for name in names:
        is_output = None
        if output_directory and Path(name).resolve() in Path(output_directory).resolve().parents:
            is_output = partial(_is_in_directory, output_directory)
        inputs += [(file, name) for file in resolve_input_files(name, should_skip=is_output)]
    if len(inputs) > 1:
        for file, _ in inputs:
            if os.path.isfile(file):
                file_tagger.check_input(file)
    return inputs


def _is_in_directory(directory: Source, file: Path) -> bool:
    return file.parent.resolve().is_relative_to(Path(directory).resolve())
