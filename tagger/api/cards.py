"""The entries of a model's card, which records its training data, licence and scores."""

import os
from collections.abc import Mapping
from typing import Any

lazy from tagger.pos.training.corpus_statistics import CorpusStatistics


def get_source_names(source: Any) -> list[str]:
    """Return the file and corpus names in `source`. Directories are omitted, for privacy."""
    items = source if isinstance(source, list | tuple) else [source]
    paths = [os.fspath(item) for item in items[:1000] if isinstance(item, str | os.PathLike)]
    paths = [path for path in paths if path.startswith(("ud:", "nltk:")) or os.path.exists(path)]
    return [os.path.basename(os.path.abspath(path)) for path in paths]


def derive_card(card: Mapping[str, Any]) -> dict[str, Any]:
    """Copy `card` without its title and scores, which do not apply after more training."""
    return {key: value for key, value in card.items() if key not in ("title", "scores")}


def build_corpus_entry(source: Any, statistics: CorpusStatistics) -> dict[str, Any]:
    """Build the item of a card's "corpora" for the corpus `source`, from its `statistics`."""
    tags = {}
    for column, frequencies in statistics.count_tags().items():
        tags[column] = {tag: round(count) for tag, count in frequencies.items()}
    return {
        "sources": get_source_names(source),
        "sentences": statistics.sentence_count,
        "words": statistics.word_count,
        "tags": tags,
    }
