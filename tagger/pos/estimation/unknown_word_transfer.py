"""Transfer of a fitted unknown-word model to a larger tag set."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from tagger.core.hashing import Keys
from tagger.pos.counts import Counts, remap_ids
from tagger.pos.estimation.unknown_word_estimator import VocabularyEntries, build_feature_matrix
from tagger.pos.scores import get_score, get_tag, pack_candidate
from tagger.pos.sparse_counts import Ints
from tagger.pos.unknown_words import UnknownWordWeights
from tagger.pos.vocabulary import Vocabulary

_ENTRIES_PER_BLOCK = 20_000  # Bounds the memory of the feature matrix.


def transfer_unknown_word_model(
    weights: UnknownWordWeights, counts: Counts, tags: Sequence[str]
) -> UnknownWordWeights:
    """Remap the tag ids of an unknown-word model.

    Args:
        weights: The unknown-word model of a stage.
        counts: The counts of that stage.
        tags: A sorted superset of `counts.tags`.

    Returns:
        The same model for `tags`. It never predicts an added tag for an alphanumeric word.
    """
    if len(tags) == len(counts.tags):
        return weights
    tag_ids = np.flatnonzero(np.isin(tags, counts.tags))
    is_symbol_tag = np.ones(len(tags), bool)
    is_symbol_tag[tag_ids] = weights.is_symbol_tag
    return weights._replace(
        keys=_remap_feature_keys(weights.keys, counts, tag_ids),
        cells=pack_candidate(get_score(weights.cells), tag_ids[get_tag(weights.cells)], 0),
        is_symbol_tag=is_symbol_tag,
    )


def _remap_feature_keys(keys: Keys, counts: Counts, tag_ids: Ints) -> Keys:
    """Return the feature `keys` with each tag id t replaced by `tag_ids[t]`.

    Some keys are hashes of a tag id, such as the tag of a word's stem. Extracting every entry's
    features under both sets of ids pairs each old key with its new one.
    """
    vocabulary, emissions = Vocabulary.from_words(counts.words), counts.tagged.emissions
    new_emissions = remap_ids(emissions, "wt", np.arange(vocabulary.word_count), tag_ids)
    old_entries = VocabularyEntries.from_counts(emissions, vocabulary)
    new_entries = VocabularyEntries.from_counts(new_emissions, vocabulary)
    key_mapping: dict[int, int] = {}
    for block in batched(range(len(old_entries.keys)), _ENTRIES_PER_BLOCK, strict=False):
        old_keys, old_rows = build_feature_matrix(old_entries, np.array(block))
        new_keys, new_rows = build_feature_matrix(new_entries, np.array(block))
        paired_keys = np.empty_like(old_keys)
        paired_keys[old_rows.columns] = new_keys[new_rows.columns]
        is_changed = paired_keys != old_keys
        old_keys, paired_keys = old_keys[is_changed], paired_keys[is_changed]
        key_mapping.update(zip(old_keys.tolist(), paired_keys.tolist(), strict=True))
    return np.array([key_mapping.get(key, key) for key in keys.tolist()], np.int64)
