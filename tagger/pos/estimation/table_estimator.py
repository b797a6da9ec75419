"""Estimation of an HMM's tables from its counts, after training and each Baum-Welch round."""

from tagger.core.errors import InputError
from tagger.core.parallel import run_concurrently
from tagger.core.strings import StringArray
from tagger.pos.counts import Counts
from tagger.pos.estimation.emission_estimator import estimate_emissions
from tagger.pos.estimation.regression import EPOCH_COUNT
from tagger.pos.estimation.transition_estimator import estimate_tag_priors, estimate_transitions
from tagger.pos.settings import Settings
from tagger.pos.states import build_word_classes
from tagger.pos.tables import StageTables
from tagger.pos.unknown_words import UnknownWordWeights
from tagger.pos.vocabulary import Vocabulary

_MAX_DENSE_TAGS_BY_ORDER = frozendict({1: 1500, 2: 150})
_MAX_DENSE_CELLS = 50_000_000


def estimate_tables(
    counts: Counts,
    settings: Settings,
    weights: UnknownWordWeights | None = None,
    epoch_count: int = EPOCH_COUNT,
) -> StageTables:
    """Estimate the states, transitions and emissions of one HMM.

    Args:
        counts: The counts of the stage.
        settings: The order, smoothing and pruning settings.
        weights: An unknown-word model already fitted to `counts.tagged`. By default, one is fitted.
        epoch_count: The number of epochs for fitting it.

    Returns:
        The tables that the decoders read.

    Raises:
        InputError: `counts` has no tagged words, or is too large for add-k smoothing, under
            which B and the lattice are both dense.
    """
    if not len(counts.tagged.emissions.counts):
        raise InputError("there are no tagged words to learn from")
    word_count, tag_count = len(counts.words), len(counts.tags)
    max_tags = _MAX_DENSE_TAGS_BY_ORDER[settings.order]
    is_large = tag_count > max_tags or word_count * tag_count > _MAX_DENSE_CELLS
    if is_large and not settings.is_witten_bell:
        raise InputError(
            f"{tag_count:,} tags and {word_count:,} distinct words are too many for add-k "
            f"smoothing: its limits are {max_tags:,} tags at order {settings.order}, and "
            f"{_MAX_DENSE_CELLS:,} words × tags. Use smoothing='witten-bell', the default"
        )
    ngrams, vocabulary = counts.combine_counts(), Vocabulary.from_words(counts.words)
    classes = build_word_classes(counts, vocabulary, settings)
    transitions, emissions = run_concurrently(
        lambda: estimate_transitions(ngrams, classes, settings),
        lambda: estimate_emissions(
            counts, ngrams.emissions, vocabulary, classes, settings, weights, epoch_count
        ),
    )
    return StageTables(
        tags=list(counts.tags),
        tag_priors=estimate_tag_priors(ngrams, classes.states.tag_count_with_boundary),
        states=classes.states,
        class_words=StringArray.pack_strings(classes.words),
        transitions=transitions,
        emissions=emissions,
    )
