"""Two exceptions to the usual reading of a period in `before left . after`.

- A *label* is a capital letter that ends a sentence, as in "plan B. Nobody". It is not an initial.
- A *citation* is a capitalized abbreviation before a number, as in "Deut. 6:4". It is not a name
  that ends a sentence.

Each is predicted from its own features before the general decision in `token_boundaries`, which
does not train on the exceptions. So examples of labels do not cause initials to be split.

The constants from `_AFTER_CLASS` to `_AFTER_NUMBER` number the feature templates, and those from
`_COMMON_WORD` to `_VERSE` extend the shapes as feature values. Model files depend on the numbers.
"""

from tagger.core.characters import DIGIT
from tagger.core.jit import jit_inline
from tagger.tokenization.character_codes import COLON, DOT, Codes, read_char, read_kind, to_ordinals
from tagger.tokenization.classifier import (
    BoundaryClassifier,
    hash_feature,
    sum_weights,
    update_weights,
)
from tagger.tokenization.gold_labels import STARTS_TOKEN
from tagger.tokenization.pretokenizer import (
    INITIAL,
    NUMBER,
    STARTER,
    TITLECASE,
    Pretoken,
    read_pretoken,
)
from tagger.tokenization.trailing_markers import REFERENCE_KEYS
from tagger.tokenization.whitespace import PARAGRAPH, skip_space
from tagger.tokenization.word_classes import is_common_word, is_starter

LABEL, LABEL_THEN_STARTER, CITATION, CITATION_THEN_TIME = range(18, 22)
PRIORS = {LABEL: -200, LABEL_THEN_STARTER: 200, CITATION: -200, CITATION_THEN_TIME: 400}

_AFTER_CLASS, _BEFORE_CLASS, _BEFORE, _LEFT, _AFTER_NUMBER = range(120, 125)
_COMMON_WORD, _YEAR, _TIME, _SECTION, _VERSE = range(11, 16)

MAX_ABBREVIATION_LENGTH = 6
_ROUND_DIGITS = to_ordinals("05")


@jit_inline
def is_label(
    codes: Codes, classifier: BoundaryClassifier, before: Pretoken, left: Pretoken, after: Pretoken
) -> bool:
    """Predict whether `left` is a label. In training, also update the weights."""
    if left.shape != INITIAL or after.shape not in (TITLECASE, INITIAL):
        return False
    if before.shape == DOT or (after.shape == INITIAL and read_char(codes, after.end) == DOT):
        return False  # One of several initials, or the start of a sentence.
    after_class = TITLECASE
    if is_starter(classifier, after.key, after.shape):
        after_class = STARTER
    elif is_common_word(classifier, after.key):
        after_class = _COMMON_WORD
    before_class = 2 * before.shape + is_common_word(classifier, before.key)
    features = classifier.features
    features[0] = LABEL_THEN_STARTER if after_class == STARTER else LABEL
    features[1] = hash_feature(_AFTER_CLASS, LABEL, after_class, 0)
    features[2] = hash_feature(_BEFORE_CLASS, LABEL, before_class, after_class)
    # Repeating this feature raises its learning rate, so that a few examples suffice.
    features[3] = features[4] = hash_feature(_BEFORE, LABEL, before.key, 0)
    return _predict_exception(classifier, 5, left.end, True)


@jit_inline
def is_citation(
    codes: Codes, classifier: BoundaryClassifier, before: Pretoken, left: Pretoken, after: Pretoken
) -> bool:
    """Predict whether `left` is a citation. In training, also update the weights."""
    length = left.end - left.start
    if left.shape != TITLECASE or after.shape != NUMBER or length > MAX_ABBREVIATION_LENGTH:
        return False
    if left.key in REFERENCE_KEYS:
        return False  # These have a general rule.
    number_class, number_end = _classify_number(codes, after)
    if number_class == _VERSE:
        return True
    next_start, gap = skip_space(codes, number_end)
    next_key = 0 if gap == PARAGRAPH else read_pretoken(codes, next_start, True)[1]
    features = classifier.features
    features[0] = CITATION_THEN_TIME if number_class == _TIME else CITATION
    features[1] = hash_feature(_AFTER_CLASS, CITATION, number_class, length)
    features[2] = hash_feature(_BEFORE, CITATION, before.key, 0)
    features[3] = features[4] = hash_feature(_LEFT, CITATION, left.key, 0)
    features[5] = features[6] = hash_feature(_AFTER_NUMBER, CITATION, next_key, 0)
    return _predict_exception(classifier, 7, left.end, False)


@jit_inline
def _predict_exception(
    classifier: BoundaryClassifier, feature_count: int, period_offset: int, is_split: bool
) -> bool:
    """Predict an exception that splits the period from its word if `is_split`, or else joins it."""
    score = sum_weights(classifier, feature_count)
    if len(classifier.gold_labels) == 0:
        return score > 0
    is_exception = bool(classifier.gold_labels[period_offset] & STARTS_TOKEN) == is_split
    update_weights(classifier, feature_count, score, is_exception)
    return is_exception


@jit_inline
def _classify_number(codes: Codes, digits: Pretoken) -> tuple[int, int]:
    """Return the class and the end offset of the number that starts with `digits`."""
    separator, end = read_char(codes, digits.end), digits.end + 1
    if separator not in (DOT, COLON) or read_kind(codes, end) != DIGIT:
        return _YEAR if digits.end - digits.start == 4 else NUMBER, digits.end
    while read_kind(codes, end) == DIGIT:
        end += 1
    if separator == DOT:
        return _SECTION, end
    # A time of day has two digits after the colon, and is usually a multiple of five minutes.
    is_time = end - digits.end == 3 and read_char(codes, end - 1) in _ROUND_DIGITS
    return _TIME if is_time else _VERSE, end
