"""The M-step of Baum-Welch: the next model's counts, from the expected statistics of a text.

Plain re-estimation degrades a trained tagger (Merialdo 1994; Elworthy 1994): the model that
maximizes the likelihood of the words is not the most accurate one. So the anchored M-step keeps the
initial counts and adds the expected ones at a lower weight. The weights were tuned on dev splits.
"""

import numpy as np

from tagger.pos.counts import (
    ANY_CAPITALIZED,
    ANY_CASELESS,
    ANY_UNCAPITALIZED,
    BOUNDARY,
    CLASSIC_WEIGHT,
    EMPTY_NGRAM_COUNTS,
    Counts,
    NgramCounts,
    sum_counts,
)
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import SparseCounts
from tagger.pos.tables import StageTables
from tagger.pos.training.context_model import predict_unknown_word_tags
from tagger.pos.training.e_step import ExpectedStatistics

_EMISSION_WEIGHT, _TRIGRAM_WEIGHT, _BIGRAM_WEIGHT = 0.2, 0.5, 0.03
_MAX_TRANSITION_SIZE_RATIO, _MAX_EMISSION_SIZE_RATIO = 20, 50
_MAX_PREDICTED_COUNT = 4  # The most tokens that a word's predicted tags count as.
_KNOWN_FRACTION_RANGE = (0.4, 0.7)
_PREVIOUS_CLASSIC_WEIGHT = 1e-6


def compute_classic_counts(
    initial: Counts, statistics: ExpectedStatistics, tables: StageTables
) -> Counts:
    """Compute the counts of a classic M-step, in which expected counts override all others.

    Expected counts from a previous classic refinement get `_PREVIOUS_CLASSIC_WEIGHT`. That is far
    below the new counts' 1 and far above the tagged counts' 1 / `CLASSIC_WEIGHT`, so they still
    outweigh the tagged counts for n-grams that are absent from the text.

    Args:
        initial: The counts that refinement started from.
        statistics: The result of the E-step.
        tables: The tables that the E-step used.

    Returns:
        Counts with `is_classic` set, so that the expected counts outweigh the smoothing too.
    """
    previous = EMPTY_NGRAM_COUNTS
    if initial.is_classic:
        scaled = initial.expected.scale_counts(_PREVIOUS_CLASSIC_WEIGHT)
        previous = _prune_counts(scaled, 1 / CLASSIC_WEIGHT)
    initial = initial._replace(expected=previous, is_classic=True)
    return sum_counts([initial, _convert_to_counts(statistics, tables)])


def compute_anchored_counts(
    initial: Counts, statistics: ExpectedStatistics, tables: StageTables, settings: Settings
) -> Counts:
    """Compute the counts of an anchored M-step: `initial` plus weighted expected counts.

    With α = `settings.added_weight`, E the expected counts, and n(w) the frequency of word w in
    the text, the added counts are

        emissions(w, t) = α · (0.2 · min(s, 50 / r) · m(w) / n(w) · E(w, t)
                               + s · min(m(w), 4) · P(t | spelling and neighbors of w))
        trigrams        = α · 0.5  · min(s, 20 / r) · k · E(trigram)
        bigrams         = α · 0.03 · min(s, 20 / r) · k · E(bigram)

    The trigrams determine A and π, and the bigrams determine the class factor. The terms are:

    - r = α · (tokens in the text) / (tokens in `initial.anchor`). The caps 50 / r and 20 / r limit
      the text's effective size to that multiple of the anchor's.
    - s = min(1, r)², because a short text has little to add to a large corpus.
    - m(w) = max(n(w) - 1, 0). A token informs only the other tokens of its word. Otherwise its
      context would count twice when the same text is tagged.
    - k rises linearly from 0 to 1 as `compute_known_fraction` goes from 0.4 to 0.7, because
      transitions between unknown words only repeat the unknown-word model's bias.
    - P comes from `predict_unknown_word_tags`. It is 0 for words in the tagged data, and with
      add-k smoothing.

    A lexicon alone is too little data to be an anchor, so E is then added unweighted.

    Args:
        initial: The counts that refinement started from.
        statistics: The result of the E-step.
        tables: The tables that the E-step used.
        settings: The settings of the stage.

    Returns:
        The counts of the next model.
    """
    new_counts = _convert_to_counts(statistics, tables)
    if not initial.has_sentences:
        return sum_counts([initial, new_counts])
    emissions, trigrams, bigrams = new_counts.expected
    anchor_size = initial.anchor.emissions.counts.sum()
    size_ratio = settings.added_weight * statistics.word_count / anchor_size
    size_weight = min(1, size_ratio) ** 2

    frequencies = statistics.count_words()
    leave_one_out = np.maximum(frequencies - 1, 0)
    emissions = emissions.scale_counts((leave_one_out / frequencies)[emissions.keys[0]])
    emission_weight = min(size_weight, _MAX_EMISSION_SIZE_RATIO / size_ratio)
    emissions = emissions.scale_counts(_EMISSION_WEIGHT * emission_weight)
    if settings.is_witten_bell:
        predicted = predict_unknown_word_tags(initial, statistics, tables.states, settings)
        weights = np.minimum(leave_one_out[predicted.keys[0]], _MAX_PREDICTED_COUNT) * size_weight
        emissions = SparseCounts.sum_tables([emissions, predicted.scale_counts(weights)])

    known_fraction = compute_known_fraction(initial, statistics)
    transition_weight = min(size_weight, _MAX_TRANSITION_SIZE_RATIO / size_ratio)
    transition_weight *= np.interp(known_fraction, _KNOWN_FRACTION_RANGE, (0, 1))
    trigrams = trigrams.scale_counts(_TRIGRAM_WEIGHT * transition_weight)
    bigrams = bigrams.scale_counts(_BIGRAM_WEIGHT * transition_weight)
    expected = _prune_counts(NgramCounts(emissions, trigrams, bigrams), 0)
    expected = expected.scale_counts(settings.added_weight)
    return sum_counts([initial, new_counts._replace(expected=expected)])


def compute_known_fraction(counts: Counts, statistics: ExpectedStatistics) -> float:
    """Compute how much of a text the tagged data covers.

    Args:
        counts: The counts of the tagged data.
        statistics: The statistics of the text.

    Returns:
        The fraction of the text's tokens whose word is in `counts.tagged`, ignoring case.
    """
    word_ids = np.unique(counts.tagged.emissions.keys[0]).tolist()
    known_words = {counts.words[word_id].lower() for word_id in word_ids}
    is_known = [word.lower() in known_words for word in statistics.words]
    return float(statistics.count_words()[is_known].sum() / statistics.word_count)


def _prune_counts(ngrams: NgramCounts, threshold: float) -> NgramCounts:
    return NgramCounts(*(table.select_rows(table.counts > threshold) for table in ngrams))


def _convert_to_counts(statistics: ExpectedStatistics, tables: StageTables) -> Counts:
    """Return `statistics` as expected counts, with each state mapped back to a word and a tag."""
    states, class_words = tables.states, tables.class_words.to_list()
    boundary_tag = states.tag_count_with_boundary - 1
    # For the classes `BARE`, `CASELESS`, `UNCAPITALIZED` and `CAPITALIZED`.
    sentinels = [ANY_CASELESS, ANY_CASELESS, ANY_UNCAPITALIZED, ANY_CAPITALIZED]
    word_by_class = np.append(sentinels, len(statistics.words) + np.arange(len(class_words)))
    words = np.where(states.tags == boundary_tag, BOUNDARY, word_by_class[states.compute_classes()])
    tags = np.append(np.arange(boundary_tag), BOUNDARY)

    (tag_a, b, c), counts = statistics.transition_counts
    tag_b, tag_c = tags[states.tags[b]], tags[states.tags[c]]
    ngrams = NgramCounts(
        emissions=statistics.emissions,
        trigrams=SparseCounts.from_columns([tags[tag_a], words[b], tag_b, tag_c], counts),
        bigrams=SparseCounts.from_columns([words[b], tag_b, words[c], tag_c], counts),
    )
    return Counts([*statistics.words, *class_words], tables.tags, expected=ngrams)
