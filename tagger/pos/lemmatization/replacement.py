"""Replacing some of a batch's lemmas."""

from collections.abc import Sequence

from tagger.core.batch import Offsets, Tags
from tagger.pos.counts import intern_strings


def replace_lemmas_at(
    lemmas: Tags, indices: Offsets | list[int], replacements: Sequence[str]
) -> Tags:
    """Return `lemmas`, with `replacements[i]` as the lemma of the word at `indices[i]`."""
    if not replacements:
        return lemmas
    id_by_lemma = {lemma: lemma_id for lemma_id, lemma in enumerate(lemmas.names)}
    ids = lemmas.ids.copy()
    ids[indices] = intern_strings(id_by_lemma, replacements)
    return Tags(tuple(id_by_lemma), ids)
