"""The catalogue of UD treebanks, and the local paths of their files."""

import os
import tomllib
from pathlib import Path
from typing import NamedTuple

lazy import platformdirs

from tagger.core.errors import InputError, UsageError
from tagger.io.streams import COMPRESSION_EXTENSIONS

_SMALL_TREEBANK_WORDS = 30_000  # A train split with fewer words is described as small.
_LANGUAGE_SYNONYMS = frozendict(slovene="slovenian")  # From NLTK's name to UD's.


class Treebank(NamedTuple):
    """An entry of catalogue.toml. A part is one file: "test", or "train-a" of a large split.

    Attributes:
        name: The identifier, such as "de_gsd".
        title: The repository name without "UD_", such as "German-GSD".
        commit: The pinned Git commit.
        license: The name of the license.
        commercial: Whether the license allows commercial use.
        credit: The authors to credit.
        train_words: The number of words in the train split, or 0 if there is none.
        blobs: The Git blob id of each part, used as its checksum.
        license_note: Additional license terms.
        note: Limitations of the text, such as a narrow genre.
        external_alternative: The title of a treebank of this language that the catalogue lacks.
        columns: The columns to train, if another column has only spurious values.
    """

    name: str
    title: str
    commit: str
    license: str
    commercial: bool
    credit: str
    train_words: int
    blobs: dict[str, str]
    license_note: str = ""
    note: str = ""
    external_alternative: str = ""
    columns: str | None = None

    @property
    def code(self) -> str:
        """The language code, such as "de"."""
        return self.name.partition("_")[0]

    @property
    def language(self) -> str:
        """The language name, such as "German"."""
        return self.title.partition("-")[0]

    @property
    def splits(self) -> list[str]:
        """The splits that the treebank has."""
        return [split for split in ("train", "dev", "test") if self.get_parts(split)]

    def get_parts(self, split: str) -> list[str]:
        """Return the keys of `blobs` that belong to `split`."""
        return [part for part in self.blobs if part.partition("-")[0] == split]

    def format_source(self) -> str:
        """Format the title, commit and credit for a model card."""
        return f"UD {self.title}, commit {self.commit[:10]}. Credit: {self.credit}."

    def format_terms(self) -> str:
        """Format the license and its terms for a model card."""
        permission = "allowed" if self.commercial else "NOT allowed"
        return f"{self.license}. Commercial use is {permission}. {self.license_note}".strip()


def load_catalogue() -> dict[str, Treebank]:
    """Read catalogue.toml, and return its treebanks by name."""
    entries = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))
    return {name: Treebank(name, **entry) for name, entry in entries.items()}


def find_treebanks(name: str) -> list[Treebank]:
    """Return the treebanks that match `name` ("de", "German" or "de_gsd"), the default first."""
    key = name.lower().removeprefix("ud:")
    key = _LANGUAGE_SYNONYMS.get(key, key)
    entries = load_catalogue().values()
    return [entry for entry in entries if key in (entry.name, entry.code, entry.language.lower())]


def get_treebank(name: str) -> Treebank:
    """Look up a treebank in the catalogue.

    Args:
        name: A treebank name, or a language code or name for that language's default treebank.

    Returns:
        The treebank.

    Raises:
        UsageError: No treebank matches `name`.
    """
    if matches := find_treebanks(name):
        return matches[0]
    raise UsageError(f"the catalogue has no treebank {name!r}: `tagger corpora list` shows them")


def describe_choice(treebank: Treebank) -> str:
    """Describe the limitations of `treebank` and its alternatives. Empty if it has neither."""
    sentences = []
    if not treebank.commercial:
        sentences.append("Non-commercial use only.")
    if 0 < treebank.train_words < _SMALL_TREEBANK_WORDS:
        sentences.append(f"Small: {treebank.train_words:,} words.")
    if treebank.note:
        sentences.append(treebank.note)
    for alternative in find_treebanks(treebank.code):
        if alternative != treebank and (word_count := alternative.train_words):
            terms = "commercial use allowed" if alternative.commercial else "non-commercial"
            sentences.append(f"Alternative: {alternative.name} ({word_count:,} words, {terms}).")
    if title := treebank.external_alternative:
        sentences.append(f"Alternative, to clone and pass to `tagger train`: UD_{title}.")
    return " ".join(sentences)


def get_cache_directory() -> Path:
    """Return TAGGER_CACHE, or by default the user's cache directory for this package."""
    return Path(os.environ.get("TAGGER_CACHE") or platformdirs.user_cache_dir("hmm-tagger"))


def get_cache_path(name: str, part: str) -> Path:
    """Return the path at which `part` of the treebank `name` is cached."""
    return get_cache_directory() / "corpora" / name / f"{part}.conllu"


def find_user_file(name: str, part: str) -> Path | None:
    """Return the file for `part` of the treebank `name` under TAGGER_CORPORA, or None."""
    if root := os.environ.get("TAGGER_CORPORA"):
        for stem in (part, f"{name}-ud-{part}"):
            for extension in ("", *COMPRESSION_EXTENSIONS):
                if (path := Path(root, name, f"{stem}.conllu{extension}")).is_file():
                    return path
    return None


def find_local_files(treebank: Treebank, split: str) -> list[Path]:
    """Return the local files of `split`, or an empty list if any of them is missing."""
    name, parts = treebank.name, treebank.get_parts(split)
    paths = [find_user_file(name, part) or get_cache_path(name, part) for part in parts]
    return paths if all(path.is_file() for path in paths) else []


def resolve_treebank_files(name: str, split: str) -> list[Path]:
    """Resolve "ud:NAME" to local files. Nothing is downloaded.

    Args:
        name: The text after "ud:". A suffix such as ":dev" overrides `split`.
        split: The default split.

    Returns:
        The files of the split, in TAGGER_CORPORA or in the cache.

    Raises:
        InputError: The split does not exist, or has not been downloaded.
        UsageError: `name` is neither in TAGGER_CORPORA nor in the catalogue.
    """
    name, _, named_split = name.partition(":")
    split = named_split or split
    if user_path := find_user_file(name.lower(), split):
        return [user_path]
    treebank = get_treebank(name)
    if paths := find_local_files(treebank, split):
        return paths
    if split in treebank.splits:
        message = f"the {split} split is missing. Download it with: tagger corpora get {name}"
    else:
        choices = " or ".join(f"ud:{treebank.name}:{other}" for other in treebank.splits)
        message = f"this treebank has no {split!r} split: try {choices}"
    raise InputError(message, f"ud:{name}")
