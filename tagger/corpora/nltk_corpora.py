"""Reading NLTK's tagged corpora, which are named "nltk:NAME"."""

from collections.abc import Iterator
from typing import Any

lazy import nltk.corpus
lazy from nltk.tag.mapping import tagset_mapping

from tagger.core.errors import InputError
from tagger.corpora.sources import get_split_name

TRACE_TAG = "-NONE-"  # The Penn Treebank's tag for an empty element.
_TAG_SETS = frozendict(masc_tagged="en-ptb")  # For corpora whose NLTK reader declares no tag set.


def iter_tagged_sentences(
    source: str, universal: bool, split: str
) -> Iterator[list[tuple[str, str]]]:
    """Read a tagged NLTK corpus, without its empty elements.

    Args:
        source: The corpus, as "nltk:NAME".
        universal: Whether to map the tags to NLTK's universal tag set.
        split: The split to read. If no file is named after it, the whole corpus is read.

    Yields:
        Each sentence, as (word, tag) pairs.

    Raises:
        InputError: The corpus is unknown, untagged or not downloaded, or has no universal mapping.
    """
    name = source.removeprefix("nltk:").lower()
    reader = getattr(nltk.corpus, name, None)
    if not isinstance(reader, (nltk.corpus.LazyCorpusLoader, nltk.corpus.CorpusReader)):
        raise InputError("NLTK has no such corpus: try nltk:brown or nltk:treebank", source)
    try:
        if not hasattr(reader, "tagged_sents"):
            raise InputError("this corpus has no tagged sentences", source)
        split_files = [file for file in reader.fileids() if get_split_name(file) == split]
        mapping = _load_universal_mapping(reader, name, source) if universal else None
        for sentence in reader.tagged_sents(split_files or reader.fileids()):
            yield [
                (word, mapping[tag] if mapping and tag else tag)
                for word, tag in sentence
                if word and tag != TRACE_TAG
            ]
    except LookupError as error:
        if "nltk.download" not in str(error):
            raise
        package = str(error).partition("nltk.download(")[2].partition(")")[0].strip("'\"")
        message = f"NLTK's data is missing. Download it with: python -m nltk.downloader {package}"
        raise InputError(message, source) from None


def _load_universal_mapping(reader: Any, name: str, source: str) -> Any:
    tag_set = _TAG_SETS.get(name) or getattr(reader, "_tagset", None)
    if tag_set in (None, "unknown"):
        raise InputError("NLTK has no universal tags for this corpus", source)
    return tagset_mapping({"wsj": "en-ptb", "brown": "en-brown"}.get(tag_set, tag_set), "universal")
