"""Estimation of the emission scores, B.

With Witten-Bell smoothing, the score of tag t for word w is

    P(t | w) = (count(w, t) + g · P(t | spelling of w)) / (count(w) + g)

where g is `Settings.guess_weight` and P(t | spelling) is the unknown-word model. The transition
scores convert this to B by Bayes' rule. With add-k smoothing the score is B itself,

    B(w | t) = (count(w, t) + k) / (count(t) + k · (V + 1))

where V is the vocabulary size, and the extra symbol stands for every unknown word.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import NO_TAG, Offsets, Tags, compute_offsets
from tagger.core.characters import LOWER, UNSPACED, UPPER, Chars
from tagger.core.jit import kernel
from tagger.core.parallel import map_in_threads
from tagger.core.variants import NO_VARIANTS, build_variant_table
from tagger.pos.counts import Counts, split_tags
from tagger.pos.estimation.regression import apply_softmax
from tagger.pos.estimation.syncretism import smooth_syncretic_counts
from tagger.pos.estimation.unknown_word_estimator import (
    VocabularyEntries,
    count_entry_tags,
    fit_unknown_word_model,
    load_entry,
)
from tagger.pos.scores import NAT, SCORE_STEP, Candidates, pack_candidate, quantize_scores
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import Floats, SparseCounts, SparseMatrix, gather_item_indices
from tagger.pos.states import States, WordClasses, find_state
from tagger.pos.tables import CASE_ADAPTIVE, CASE_INSENSITIVE, CASE_SENSITIVE, Emissions
from tagger.pos.unknown_words import (
    UnknownWordModel,
    UnknownWordWeights,
    find_max,
    score_unknown_word,
    select_top_tags,
)
from tagger.pos.vocabulary import Vocabulary
from tagger.pos.word_features import (
    BIAS,
    FeatureBuffer,
    create_feature_buffer,
    get_case_class,
    get_word_class,
    is_symbol,
)

_ENTRIES_PER_BLOCK = 5000  # The entries that one thread scores at a time.
_MIN_CASE_RATIO = 0.005  # Below this ratio of the rarer case to the other, a corpus is single-case.
_MIN_UNSPACED_FRACTION = 0.01  # Below this fraction of unspaced words, a corpus is not Chinese.


def estimate_emissions(
    counts: Counts,
    combined: SparseCounts,
    vocabulary: Vocabulary,
    classes: WordClasses,
    settings: Settings,
    weights: UnknownWordWeights | None,
    epoch_count: int,
) -> Emissions:
    """Estimate the candidates of every vocabulary entry, and the unknown-word model.

    With add-k smoothing, every tag is a candidate for every word, and the unknown-word model is
    the last column of B.

    Args:
        counts: The counts of the stage.
        combined: The sum of the tagged and expected emission counts.
        vocabulary: The vocabulary of `counts.words`.
        classes: The word classes and states.
        settings: The smoothing and pruning settings.
        weights: An unknown-word model to reuse, or None to fit one.
        epoch_count: The number of epochs for fitting it.

    Returns:
        The emission tables.
    """
    tag_count, word_count, tagged = len(counts.tags), vocabulary.word_count, counts.tagged.emissions
    entries = VocabularyEntries.from_counts(tagged, vocabulary, classes.by_lowercase_word)
    if settings.is_witten_bell:
        case_mode = _detect_case_mode(tagged, vocabulary)
        if weights is None:
            entry_counts = count_entry_tags(
                smooth_syncretic_counts(tagged, counts.tags), vocabulary
            )
            weights = fit_unknown_word_model(
                entries, entry_counts, settings, tag_count, epoch_count
            )
        entry_counts = count_entry_tags(smooth_syncretic_counts(combined, counts.tags), vocabulary)
        sizes, candidates = _select_candidates(
            entries, entry_counts, weights, classes.states, settings
        )
    else:
        case_mode = CASE_SENSITIVE
        tags = np.arange(tag_count)
        matrix = estimate_add_k_emissions(combined, word_count, tag_count, settings.positive_add_k)
        scores = quantize_scores(np.log(matrix.T), step=1)
        states = classes.find_states(np.arange(word_count)[:, None], tags)
        candidates = pack_candidate(scores[:-1], tags, states).ravel()
        sizes = np.repeat([tag_count, 0], [word_count, vocabulary.lowercase_count])
        cells = pack_candidate(scores[-1], tags, 0)
        weights = UnknownWordWeights(
            np.array([BIAS]), np.array([tag_count]), cells, np.zeros(tag_count, bool)
        )

    cased_order = np.argsort(entries.keys[:word_count])
    lowercase_order = word_count + np.argsort(entries.keys[word_count:])
    order = np.append(cased_order, lowercase_order)
    column_results = [
        _find_most_frequent_tags(tagged, column, word_count) for column in split_tags(counts.tags)
    ]
    return Emissions(
        keys=entries.keys[order],
        sizes=sizes[order].astype(np.uint16),
        candidates=Candidates(candidates[gather_item_indices(compute_offsets(sizes), order)]),
        profiles=entries.profiles[lowercase_order],
        most_frequent_tags=np.array([tags[cased_order] for tags, _ in column_results]),
        is_ambiguous=np.array([is_ambiguous[cased_order] for _, is_ambiguous in column_results]),
        weights=weights,
        character_variants=_build_character_variants(vocabulary),
        case_mode=case_mode,
    )


def estimate_add_k_emissions(
    emissions: SparseCounts, word_count: int, tag_count: int, k: float
) -> Floats:
    """Estimate a dense B with add-k smoothing.

    Args:
        emissions: Counts keyed by (word, tag).
        word_count: The vocabulary size.
        tag_count: The number of tags.
        k: The pseudocount added to every cell.

    Returns:
        B, of shape (tag_count, word_count + 1). The last column is for unknown words.
    """
    counts = np.zeros((tag_count, word_count + 1))
    counts[emissions.keys[1], emissions.keys[0]] = emissions.counts
    return normalize_add_k(counts, k)


def normalize_add_k(counts: Floats, k: float) -> Floats:
    """Convert each row of counts to a probability distribution, with add-k smoothing.

    Args:
        counts: A matrix of counts.
        k: The pseudocount added to every cell.

    Returns:
        A row-stochastic matrix. A row that sums to 0 after smoothing is uniform.
    """
    counts = counts + k
    counts[counts.sum(axis=1) == 0] = 1
    return counts / counts.sum(axis=1, keepdims=True)


def _select_candidates(
    entries: VocabularyEntries,
    counts: SparseMatrix,
    weights: UnknownWordWeights,
    states: States,
    settings: Settings,
) -> tuple[Offsets, Candidates]:
    """Return the number of candidates of each entry, and the candidates of all, concatenated."""
    tag_count, entry_count = len(weights.is_symbol_tag), len(entries.keys)
    limit, model = settings.get_candidate_limit(tag_count), UnknownWordModel.from_weights(weights)
    sizes = np.zeros(entry_count, np.int64)
    score_entries = _score_entries.select_implementation(entry_count)

    def score_block(first_entry: int) -> Candidates:
        block_sizes = sizes[first_entry : first_entry + _ENTRIES_PER_BLOCK]
        candidates = Candidates(np.empty(len(block_sizes) * limit, np.int64))
        score_entries(
            entries,
            first_entry,
            counts,
            model,
            create_feature_buffer(entries.profile_table),
            states,
            settings.guess_weight,
            settings.candidate_ratio,
            np.empty(tag_count),
            np.empty(limit, np.int64),
            block_sizes,
            candidates,
        )
        return Candidates(candidates[: block_sizes.sum()])

    blocks = list(map_in_threads(score_block, range(0, entry_count, _ENTRIES_PER_BLOCK)))
    return sizes, Candidates(np.concatenate(blocks))


@kernel(cost=200.0)
def _score_entries(
    entries: VocabularyEntries,
    first_entry: int,
    counts: SparseMatrix,
    unknown_word_model: UnknownWordModel,
    buffer: FeatureBuffer,
    states: States,
    guess_weight: float,
    candidate_ratio: float,
    scores: Floats,
    top_tags: Offsets,
    sizes: Offsets,
    candidates: Candidates,
) -> None:
    """Write each entry's most probable tags to `candidates`, and their number to `sizes`.

    `sizes[0]` belongs to `first_entry`, and the other items to the entries that follow it.

    A candidate's score is ln(P(t | w) / max P(t | w)). The ratio cancels the denominator of
    P(t | w), so `scores` holds only P(t | spelling) + count(w, t) / `guess_weight`. `buffer`,
    `scores` and `top_tags` are scratch space.
    """
    offset = 0
    for row in range(len(sizes)):
        entry = first_entry + row
        if counts.row_offsets[entry] == counts.row_offsets[entry + 1]:
            continue
        length, feature_count = load_entry(entries, entry, buffer)
        score_unknown_word(unknown_word_model, buffer, length, feature_count, scores)
        for tag in range(len(scores)):
            scores[tag] /= NAT
        apply_softmax(scores)
        if is_symbol(buffer.properties, buffer.spelling, 0, length):
            for tag in range(len(scores)):
                scores[tag] = 0.0  # The prior would give a rare symbol the tags of words.
        for index in range(counts.row_offsets[entry], counts.row_offsets[entry + 1]):
            scores[counts.columns[index]] += counts.values[index] / guess_weight
        max_score = find_max(scores)
        sizes[row] = select_top_tags(scores, max_score * candidate_ratio, top_tags)
        ignore_case = entry >= entries.word_count
        profile = entries.profiles[entry]
        word_class = get_word_class(profile) or get_case_class(buffer, length, ignore_case)
        for tag in top_tags[: sizes[row]]:
            log_ratio = math.log(scores[tag] / max_score)
            score = math.floor(log_ratio * (NAT // SCORE_STEP) + 0.5) * SCORE_STEP
            candidates[offset] = pack_candidate(score, tag, find_state(states, word_class, tag))
            offset += 1


def _find_most_frequent_tags(
    tagged: SparseCounts, column: Tags, word_count: int
) -> tuple[NDArray[np.int16], NDArray[np.bool_]]:
    """Return the rows of `Emissions.most_frequent_tags` and `is_ambiguous` for `column`."""
    (words, tags), counts = tagged
    value_counts, ranks = SparseCounts.from_columns([words, column.ids[tags]], counts).rank_rows()
    words, top_values = value_counts.keys[:, ranks == 0]
    tag_by_value = np.unique(column.ids, return_index=True)[1]
    most_frequent_tags = np.full(word_count, NO_TAG, np.int16)
    most_frequent_tags[words] = tag_by_value[top_values]
    return most_frequent_tags, np.bincount(value_counts.keys[0], minlength=word_count) > 1


def _detect_case_mode(tagged: SparseCounts, vocabulary: Vocabulary) -> int:
    """Return `CASE_INSENSITIVE` if nearly all words start in one case, else `CASE_ADAPTIVE`."""
    kinds = vocabulary.get_initial_kinds()[tagged.keys[0]]
    upper, lower = tagged.counts[kinds == UPPER].sum(), tagged.counts[kinds == LOWER].sum()
    is_single_case = min(upper, lower) < _MIN_CASE_RATIO * max(upper, lower)
    return CASE_INSENSITIVE if is_single_case else CASE_ADAPTIVE


def _build_character_variants(vocabulary: Vocabulary) -> Chars:
    """Build the table that maps each Chinese character to the variant that the corpus uses."""
    if np.mean(vocabulary.get_initial_kinds() == UNSPACED) < _MIN_UNSPACED_FRACTION:
        return NO_VARIANTS
    chars, _, ends = vocabulary.entries
    return build_variant_table(chars[: ends[vocabulary.word_count - 1]])
