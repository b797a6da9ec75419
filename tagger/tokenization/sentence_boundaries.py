"""Sentence boundary detection: after terminal punctuation (a "stop"), and before capitals.

A candidate boundary is the `|` in `word final [closers] | next second`, where closers are closing
brackets, closing quotes, emoji and trailing markers. It matches one general rule, whose number is
the index of its weight. `PRIORS` has the initial weights, which are positive for a boundary.

General rules:
    STOP, STOP_THEN_LOWER: `final` is a stop. In the second, `next` is lowercase.
    ELLIPSIS, ELLIPSIS_THEN_LOWER: Likewise, for an ellipsis.
    ABBREVIATION, ABBREVIATION_THEN_STARTER: `final` is a word that includes its stop, as "Inc."
        does. `token_boundaries` has already made that decision.
    STOP_WITHOUT_SPACE: No space precedes `next`, as in "late.We".
    LIST_NUMBER: The sentence so far is a number and a period.
    NO_STOP: There is no stop, but there is other evidence, such as a sentence starter.
    WEAK_NO_STOP: There is no stop, and little other evidence.

`LIKELY_ABBREVIATION` is added to `STOP_THEN_LOWER` in text that capitalizes its sentences. `NEVER`
and `ALWAYS` bypass the classifier.

The constants from `_SHAPES` to `_LAST_CHARACTER` number the feature templates over those tokens.
Those from `_NO_STOP_BIAS` to `_WORD_SUFFIX` are for a candidate with no stop, where `a b | c d` are
the tokens' extended shapes. Model files depend on the numbers.
"""

from typing import NamedTuple

from tagger.core.characters import MARK, SPACE, Chars
from tagger.core.hashing import EMPTY_KEY, extend_hash
from tagger.core.jit import jit_inline
from tagger.tokenization.character_codes import (
    APOSTROPHE,
    COMMA,
    DOT,
    EXCLAMATIONS,
    LEFT_BRACKETS,
    LEFT_PAREN,
    QUOTE,
    RIGHT_PAREN,
    SPACE_SYMBOL,
    Codes,
    hash_literals,
    is_emoji,
    read_char,
    read_kind,
    to_ordinals,
)
from tagger.tokenization.classifier import (
    BoundaryClassifier,
    Features,
    hash_feature,
    predict_boundary,
)
from tagger.tokenization.gold_labels import STARTS_SENTENCE
from tagger.tokenization.list_markers import (
    NO_ITEM,
    NO_MARKER,
    OWN_LINE,
    RUN_IN,
    can_be_marker,
    classify_item,
    match_marker,
)
from tagger.tokenization.period_exceptions import MAX_ABBREVIATION_LENGTH
from tagger.tokenization.pretokenizer import (
    ADDRESS,
    CASELESS,
    IDEOGRAPH,
    INITIAL,
    LOWERCASE,
    MAX_WORD_SHAPE,
    NO_SHAPE,
    NUMBER,
    STARTER,
    TITLECASE,
    UPPERCASE,
)
from tagger.tokenization.token_boundaries import (
    EMPHASIS,
    TITLES,
    TokenArrays,
    get_full_shape,
    get_gap,
    get_shape,
    is_compound,
)
from tagger.tokenization.trailing_markers import (
    LEFT_SQUARE_BRACKET,
    is_dash,
    match_trailing_marker,
    precedes_sentence,
)
from tagger.tokenization.whitespace import NEWLINE, NO_SPACE, ONE_SPACE, PARAGRAPH
from tagger.tokenization.word_classes import is_frequent_word, is_starter

MAX_SENTENCE_LENGTH = 1000  # In tokens. It does not apply with `lines=True`.

STOP, STOP_THEN_LOWER, ELLIPSIS, ELLIPSIS_THEN_LOWER, ABBREVIATION = range(32, 37)
ABBREVIATION_THEN_STARTER, STOP_WITHOUT_SPACE, LIST_NUMBER, NO_STOP = range(37, 41)
LIKELY_ABBREVIATION = 50
WEAK_NO_STOP = 49
NEVER, ALWAYS = -1, -2

PRIORS = dict.fromkeys(range(STOP, NO_STOP + 1), -200) | {
    STOP: 200,
    STOP_THEN_LOWER: 100,
    ELLIPSIS: 100,
    ABBREVIATION_THEN_STARTER: 200,
    NO_STOP: -400,
    WEAK_NO_STOP: -400,
    LIKELY_ABBREVIATION: -300,
}

_SHAPES, _FINAL_CLOSER, _NEXT, _WORD_FINAL, _FINAL_SHAPE, _LENGTH, _NESTING = range(21, 28)
_SHAPES_AHEAD, _SECOND, _WORD_SHAPE, _FIRST_LENGTH, _FINAL_NEXT, _NEXT_SECOND = range(28, 34)
_SHAPE_NEXT, _FIRST_SHAPE, _LAST_CHARACTER = range(34, 37)
_NO_STOP_BIAS, _BC, _ABC, _BCD, _LAST, _LAST_THEN_SHAPE, _A_THEN_LAST, _LAST_TWO = range(70, 78)
_FIRST_AND_LAST, _NEXT_ONE, _NEXT_THEN_D, _NEXT_TWO, _LENGTH_SO_FAR, _REMAINING = range(78, 84)
_NGRAM_BEHIND, _NGRAM_AHEAD, _WORD_SUFFIX = range(84, 87)
_MAX_NGRAM_LENGTH = 7

_STOPS = to_ordinals(".!?…‼⁇⁈⁉؟։")
_HARD_STOPS = to_ordinals("。｡।॥۔።။។།")  # These only ever end a sentence.
_WIDE_EXCLAMATIONS = to_ordinals("！？")
_SEPARATORS = to_ordinals(",:;，、")
_CLOSERS = to_ordinals(")]}»›⟩」』》〉】〕" + SPACE_SYMBOL)
_LEFT_QUOTES, _AMBIGUOUS_QUOTES = to_ordinals("“‘"), to_ordinals("\"'«")
_ELLIPSIS_CHAR, _RIGHT_GUILLEMET, _LAO_END = to_ordinals("…»\N{MYANMAR LETTER KA}")
_TRAILER_SHAPES = (NUMBER, *to_ordinals("[(-—†‡"))  # The first token of a trailing marker.
_DEGREE = ord("°")
_PRONOUN_I, _LETTER_N = hash_literals("i n")
# These abbreviations rarely end a sentence, even before a sentence starter.
_NON_FINAL_KEYS = hash_literals(" ".join(f"{title}." for title in [*TITLES.split(), "e.g", "i.e"]))


class BoundaryCandidate(NamedTuple):
    """A candidate sentence boundary.

    Attributes:
        first: The index of the current sentence's first token.
        final: The index of the last preceding token that is not a closer: the stop, if any.
        next: The index of the token after the candidate.
        next_shape: That token's shape, or `STARTER`.
        quote_count: The number of double quotes in the sentence so far.
        paren_depth: The number of unclosed parentheses in the sentence.
    """

    first: int
    final: int
    next: int
    next_shape: int
    quote_count: int
    paren_depth: int


@jit_inline
def find_sentences(
    chars: Chars,
    codes: Codes,
    classifier: BoundaryClassifier,
    lines: bool,
    tokens: TokenArrays,
    token_count: int,
) -> int:
    """Write each sentence's first token index, then `token_count`, to `tokens.sentences`.

    Args:
        chars: The text's code points.
        codes: Its character codes.
        classifier: The classifier, which is trained if it has gold labels.
        lines: If True, each non-blank line is one sentence.
        tokens: The buffers that `find_tokens` filled.
        token_count: The number of tokens.

    Returns:
        The number of sentences.
    """
    count = first = final = paren_depth = quote_count = trailer_end = 0
    item, item_layout = NO_MARKER, NO_ITEM  # The paragraph's most recent list item.
    for index in range(token_count + 1):
        if _continues_sentence(tokens, index) and index - first < MAX_SENTENCE_LENGTH:
            continue  # The fast path: most gaps cannot be boundaries.
        gap, shape = get_gap(tokens, index), get_shape(tokens, index)
        last_shape = get_shape(tokens, index - 1) if index else NO_SHAPE
        if index and tokens.starts[index - 1] < trailer_end:
            pass  # A trailing marker is skipped, as a closer is.
        elif last_shape < MAX_WORD_SHAPE:
            final = index - 1
        else:
            if not _is_closer(chars, tokens, index - 1, quote_count):
                final = index - 1
            quote_count += last_shape == QUOTE
            depth_change = (last_shape == LEFT_PAREN) - (last_shape == RIGHT_PAREN)
            paren_depth = max(0, paren_depth + depth_change)
        if gap == PARAGRAPH:
            item, item_layout = NO_MARKER, NO_ITEM
        marker = NO_MARKER
        if not lines and tokens.starts[index] >= item.end:
            marker = match_marker(codes, tokens, index)
        if shape in _TRAILER_SHAPES and tokens.starts[index] >= trailer_end:
            trailer_end = _match_trailer(codes, tokens, first, final, index)

        if lines or gap == PARAGRAPH:
            is_boundary = gap >= NEWLINE
        elif index - first >= MAX_SENTENCE_LENGTH:
            is_boundary = True
        elif tokens.starts[index] <= item.end or tokens.starts[index] < trailer_end:
            # A list marker stays with the next word, and a trailing marker with the stop.
            is_boundary = False
        else:
            if is_starter(classifier, tokens.keys[index], shape):
                shape = STARTER
            is_boundary = gap == NEWLINE and shape == STARTER and item_layout == OWN_LINE
            candidate = BoundaryCandidate(first, final, index, shape, quote_count, paren_depth)
            is_boundary = is_boundary or _is_boundary(chars, codes, classifier, tokens, candidate)
        if marker.series:
            layout = classify_item(codes, tokens, index, marker, item, item_layout, is_boundary)
            if layout != NO_ITEM:
                item, item_layout, is_boundary = marker, layout, is_boundary or layout != RUN_IN
        if is_boundary:
            tokens.sentences[count] = first = final = index
            count += 1
            paren_depth = quote_count = 0
    return count - 1  # The sentinel after the last token was recorded as a boundary.


@jit_inline
def _match_trailer(codes: Codes, tokens: TokenArrays, first: int, final: int, index: int) -> int:
    """Return the end of the trailing marker at token `index`, or 0 if `final` is not a stop."""
    start, gap, shape = tokens.starts[index], get_gap(tokens, index), get_shape(tokens, index)
    if gap == PARAGRAPH or (gap != NO_SPACE and shape != LEFT_SQUARE_BRACKET):
        return 0
    stop = read_char(codes, tokens.ends[final] - 1)
    if stop not in _STOPS and (stop not in _HARD_STOPS or shape == NUMBER):
        return 0
    end = match_trailing_marker(codes, start)
    if gap == NO_SPACE:
        return end
    # After a space, "[2]" is a footnote unless it is a label in a list of references.
    is_label = gap >= NEWLINE or get_shape(tokens, first) == LEFT_SQUARE_BRACKET
    is_footnote = get_shape(tokens, index + 1) == NUMBER and not is_label
    return end if end and is_footnote and precedes_sentence(codes, end) else 0


@jit_inline
def _continues_sentence(tokens: TokenArrays, index: int) -> bool:
    """Return whether token `index` cannot start a sentence or a list item.

    It is then an attached comma or period, or a lowercase non-marker after one space, and it
    follows a simple word, a number or a comma.
    """
    gap, shape = get_gap(tokens, index), get_shape(tokens, index)
    is_word = gap == ONE_SPACE and shape == LOWERCASE
    if not is_word and (gap != NO_SPACE or shape not in (COMMA, DOT)):
        return False
    last_shape = get_shape(tokens, index - 1)
    is_simple = last_shape <= TITLECASE or last_shape in (NUMBER, COMMA)
    is_simple = is_simple and not is_compound(tokens, index - 1)
    return is_simple and not (is_word and can_be_marker(tokens, index))


@jit_inline
def _is_boundary(
    chars: Chars,
    codes: Codes,
    classifier: BoundaryClassifier,
    tokens: TokenArrays,
    candidate: BoundaryCandidate,
) -> bool:
    stop = read_char(codes, tokens.ends[candidate.final] - 1)
    is_punctuation = read_kind(codes, tokens.ends[candidate.final] - 1) >= MARK  # A fast prefilter.
    if is_punctuation and (stop in _STOPS or stop in _HARD_STOPS):
        rule = _select_stop_rule(chars, codes, tokens, candidate, stop)
    else:
        rule = _select_no_stop_rule(codes, tokens, candidate)
    if rule in (NEVER, ALWAYS):
        return rule == ALWAYS
    count, features = 0, classifier.features
    if rule != WEAK_NO_STOP:
        count = _extract_features(codes, tokens, candidate, rule, features)
    if rule == STOP_THEN_LOWER and _is_likely_abbreviation(classifier, tokens, candidate, stop):
        features[count] = LIKELY_ABBREVIATION
        count += 1
    if rule == NO_STOP and candidate.next_shape == CASELESS:
        # Every gap in a caseless script is a candidate, so add just one feature, for speed.
        end = tokens.ends[candidate.final]
        penultimate, last = read_char(codes, end - 2), read_char(codes, end - 1)
        features[count] = hash_feature(_WORD_SUFFIX, penultimate, last, 0)
        count += 1
    elif rule in (NO_STOP, WEAK_NO_STOP):
        count += _extract_no_stop_features(codes, tokens, candidate, rule, features[count:])
    return predict_boundary(classifier, count, tokens.starts[candidate.next], STARTS_SENTENCE)


@jit_inline
def _is_closer(chars: Chars, tokens: TokenArrays, index: int, quote_count: int) -> bool:
    """Return whether token `index` is a bracket, quote or emoji that attaches to the left."""
    shape = get_shape(tokens, index)
    joins_previous = get_gap(tokens, index) == NO_SPACE
    joins_next = get_gap(tokens, index + 1) == NO_SPACE
    if shape in _AMBIGUOUS_QUOTES:  # These open or close, depending on the language.
        if not joins_previous:
            return not joins_next and quote_count % 2 == 1
        if get_shape(tokens, index + 1) != IDEOGRAPH or not joins_next:
            return True
        char = chars[tokens.starts[index]]
        return quote_count % 2 == 1 if char == QUOTE else char not in _LEFT_QUOTES
    if shape == _RIGHT_GUILLEMET:
        return joins_previous or not joins_next
    if shape in EMPHASIS:
        return joins_previous and not joins_next
    return shape in _CLOSERS or is_emoji(shape)


@jit_inline
def _select_no_stop_rule(codes: Codes, tokens: TokenArrays, candidate: BoundaryCandidate) -> int:
    """Return `NO_STOP`, `WEAK_NO_STOP` or `NEVER` for a `candidate` that follows no stop."""
    index, shape = candidate.next, candidate.next_shape
    if get_gap(tokens, index) == NO_SPACE:
        return NEVER
    if shape == IDEOGRAPH:  # Thai and Lao end a sentence with a space.
        return NO_STOP if read_char(codes, tokens.starts[index]) < _LAO_END else NEVER
    last_shape, is_last_compound = get_shape(tokens, index - 1), is_compound(tokens, index - 1)
    is_symbol_run = last_shape > MAX_WORD_SHAPE and is_last_compound and shape < MAX_WORD_SHAPE
    if last_shape == DOT:  # A name such as ".NET". A run of dots is a stop.
        is_symbol_run = False
    if last_shape == ADDRESS or shape == CASELESS or (is_symbol_run and last_shape not in EMPHASIS):
        return NO_STOP
    # Capitalization is a weaker signal in names, titles and uppercase text.
    is_capital = shape == STARTER or (TITLECASE <= shape <= INITIAL and last_shape > MAX_WORD_SHAPE)
    if is_capital and get_shape(tokens, index + 1) == LOWERCASE:
        return NO_STOP
    if last_shape == APOSTROPHE:  # A possessive, as in "the Farmers' Union".
        return NEVER
    # The remaining boundaries mostly follow headings, dates and signatures in correspondence.
    if is_capital or is_symbol_run or (shape == NUMBER and is_compound(tokens, index)):
        return WEAK_NO_STOP
    is_medial_upper = last_shape == UPPERCASE and index - candidate.first > 1
    if is_medial_upper and get_shape(tokens, index - 2) == NUMBER:  # As after "10:30 AM".
        return WEAK_NO_STOP
    if last_shape == IDEOGRAPH and read_char(codes, tokens.starts[index - 1]) < _LAO_END:
        return WEAK_NO_STOP
    return NEVER


@jit_inline
def _select_stop_rule(
    chars: Chars, codes: Codes, tokens: TokenArrays, candidate: BoundaryCandidate, stop: int
) -> int:
    """Return the general rule, `NEVER` or `ALWAYS` for a `candidate` after the character `stop`."""
    first, final, index, shape = candidate[:4]
    gap = get_gap(tokens, index)
    if shape > MAX_WORD_SHAPE:
        if shape in _SEPARATORS or _is_closer(chars, tokens, index, candidate.quote_count):
            return NEVER
        if gap == NO_SPACE and (shape in _STOPS or shape in _HARD_STOPS):
            return NEVER
    if stop in _HARD_STOPS:
        return ALWAYS
    if stop == DOT and _is_dot(tokens, index):
        return ALWAYS if _is_leading_ellipsis(tokens, candidate) else NEVER
    is_wide = chars[tokens.ends[final] - 1] in _WIDE_EXCLAMATIONS
    if gap == NO_SPACE and not is_wide and not (shape == IDEOGRAPH and stop in EXCLAMATIONS):
        # A space before the stop, as in "late .We", or a dash after it separates as well.
        is_misplaced = final == index - 1 and get_gap(tokens, final) == ONE_SPACE
        is_after_dash = is_dash(codes, tokens.starts[index - 1])
        if not (is_misplaced or is_after_dash) or shape not in (STARTER, TITLECASE, INITIAL):
            return STOP_WITHOUT_SPACE
    if get_shape(tokens, final) < MAX_WORD_SHAPE:  # The stop is part of a word.
        if tokens.keys[final] in _NON_FINAL_KEYS:
            return ABBREVIATION
        return ABBREVIATION_THEN_STARTER if shape == STARTER else ABBREVIATION

    word_shape = get_shape(tokens, final - 1) if final > first else NO_SHAPE
    has_closer = final < index - 1
    is_ellipsis = stop == _ELLIPSIS_CHAR or (stop == DOT and is_compound(tokens, final))
    if is_ellipsis and word_shape in LEFT_BRACKETS and has_closer:
        return NEVER  # An editorial omission: "[...]".
    if stop == DOT and word_shape == DOT and _count_dots(tokens, first, final) == 3:
        # Three spaced dots are an ellipsis within a sentence. A fourth would be the period.
        is_before_starter = shape == STARTER and tokens.keys[index] != _PRONOUN_I
        can_end = is_before_starter or (has_closer and shape != LOWERCASE)
        return ELLIPSIS if can_end and final - first > 2 else NEVER
    # As in: "Why?" she asked. The mill (it shut last year.) stands by the weir.
    if shape == LOWERCASE and has_closer and (stop != DOT or _starts_with_capital(tokens, first)):
        return NEVER
    if is_ellipsis:
        is_pause = get_gap(tokens, final) != NO_SPACE and tokens.keys[index] == _PRONOUN_I
        return NEVER if is_pause else ELLIPSIS_THEN_LOWER if shape == LOWERCASE else ELLIPSIS
    if stop == DOT and final == first + 1 and word_shape == NUMBER:
        return LIST_NUMBER
    if stop == DOT and shape == NUMBER and word_shape == _DEGREE and final > first + 1:
        return NEVER if tokens.keys[final - 2] == _LETTER_N else STOP  # As in "N°. 12".
    return STOP_THEN_LOWER if shape == LOWERCASE else STOP


@jit_inline
def _starts_with_capital(tokens: TokenArrays, first: int) -> bool:
    """Return whether the sentence at token `first` starts with a capital, after any one symbol."""
    shape = get_shape(tokens, first + (get_shape(tokens, first) > MAX_WORD_SHAPE))
    return TITLECASE <= shape <= INITIAL


@jit_inline
def _is_likely_abbreviation(
    classifier: BoundaryClassifier, tokens: TokenArrays, candidate: BoundaryCandidate, stop: int
) -> bool:
    """Return whether `stop`, before a lowercase word, probably ends an abbreviation or a name."""
    first, final = candidate.first, candidate.final
    if final == first or get_gap(tokens, final) != NO_SPACE or is_compound(tokens, final):
        return False
    if not _starts_with_capital(tokens, first) or tokens.keys[candidate.next] == _PRONOUN_I:
        return False
    word_shape = get_shape(tokens, final - 1)
    length = tokens.ends[final - 1] - tokens.starts[final - 1]
    if stop != DOT:
        return word_shape == TITLECASE and final - 1 > first
    if candidate.paren_depth or (final - 1 > first and get_shape(tokens, final - 2) == NUMBER):
        return True  # In parentheses, or a unit of measurement after a number.
    is_frequent = is_frequent_word(classifier, tokens.keys[final - 1])
    return word_shape <= NUMBER and length <= MAX_ABBREVIATION_LENGTH and not is_frequent


@jit_inline
def _is_dot(tokens: TokenArrays, index: int) -> bool:
    return get_shape(tokens, index) == DOT and not is_compound(tokens, index)


@jit_inline
def _count_dots(tokens: TokenArrays, first: int, last: int) -> int:
    """Return the number of consecutive single-dot tokens that end at index `last`, up to 5."""
    count = 0
    while count < 5 and last - count >= first and _is_dot(tokens, last - count):
        count += 1
    return count


@jit_inline
def _is_leading_ellipsis(tokens: TokenArrays, candidate: BoundaryCandidate) -> bool:
    """Return whether an ellipsis starts the next sentence, as in "It ended. . . . Then"."""
    final, index = candidate.final, candidate.next
    if get_gap(tokens, final) != NO_SPACE or final != index - 1:
        return False
    for dot_index in range(index, index + 3):
        if not _is_dot(tokens, dot_index) or get_gap(tokens, dot_index + 1) != ONE_SPACE:
            return False
    return TITLECASE <= get_shape(tokens, index + 3) <= INITIAL


@jit_inline
def _extract_features(
    codes: Codes, tokens: TokenArrays, candidate: BoundaryCandidate, rule: int, features: Features
) -> int:
    """Write the features of `candidate`, which matches `rule`, and return their count."""
    first, final, index, shape = candidate[:4]
    nesting = 2 * min(candidate.paren_depth, 1) + candidate.quote_count % 2
    keys = tokens.keys
    word, word_shape, word_length = 0, 0, 0  # The token before the final token.
    if final > first:
        word, word_shape = keys[final - 1], get_shape(tokens, final - 1)
        word_length = min(tokens.ends[final - 1] - tokens.starts[final - 1], 5)
    second, second_shape = 0, 0
    if get_gap(tokens, index + 1) != PARAGRAPH:
        second, second_shape = keys[index + 1], get_shape(tokens, index + 1)
    final_shape = get_full_shape(tokens, final)
    closer = get_shape(tokens, index - 1) if final < index - 1 else 0
    length = index - first
    length = length if length < 5 else 5 + (length > 7) + (length > 12)  # Binned.
    features[0] = rule
    features[1] = hash_feature(_SHAPES, rule, shape, final_shape)
    features[2] = hash_feature(_FINAL_CLOSER, rule, keys[final], closer)
    features[3] = hash_feature(_NEXT, rule, keys[index], shape)
    features[4] = hash_feature(_WORD_FINAL, rule, word, keys[final])
    features[5] = hash_feature(_FINAL_SHAPE, rule, keys[final], shape)
    features[6] = hash_feature(_LENGTH, rule, length, final_shape)
    features[7] = hash_feature(_NESTING, rule, nesting, closer)
    features[8] = hash_feature(_SHAPES_AHEAD, rule, shape, second_shape)
    features[9] = hash_feature(_SECOND, rule, second, shape)
    features[10] = hash_feature(_WORD_SHAPE, rule * 8 + word_length, word_shape, final_shape)
    features[11] = hash_feature(_FIRST_LENGTH, rule, keys[first], length)
    features[12] = hash_feature(_FINAL_NEXT, keys[final], keys[index], shape)
    features[13] = hash_feature(_NEXT_SECOND, rule, keys[index], second)
    features[14] = hash_feature(_SHAPE_NEXT, rule, keys[index], final_shape)
    features[15] = hash_feature(_FIRST_SHAPE, rule, get_shape(tokens, first), shape)
    features[16] = hash_feature(_LAST_CHARACTER, rule, read_char(codes, tokens.ends[final] - 1), 0)
    return 17


@jit_inline
def _extract_no_stop_features(
    codes: Codes, tokens: TokenArrays, candidate: BoundaryCandidate, rule: int, features: Features
) -> int:
    """Write the additional features of a `candidate` with no stop, and return their count."""
    first, index, keys, shape = candidate.first, candidate.next, tokens.keys, candidate.next_shape
    remaining = 1  # The tokens remaining in the paragraph, up to 4.
    while remaining < 4 and get_gap(tokens, index + remaining) != PARAGRAPH:
        remaining += 1
    length = 0  # The bit length of the squared sentence length.
    while (index - first) ** 2 >= 1 << length:
        length += 1
    word, last_shape = keys[index - 1], get_shape(tokens, index - 1)
    a, b, c, d = 0, _get_extended_shape(tokens, index - 1), _get_extended_shape(tokens, index), 0
    a_key = d_key = 0
    if index - first > 1:
        a, a_key = _get_extended_shape(tokens, index - 2), keys[index - 2]
    if remaining > 1:
        d, d_key = _get_extended_shape(tokens, index + 1), keys[index + 1]
    features[0] = WEAK_NO_STOP if rule == WEAK_NO_STOP else hash_feature(_NO_STOP_BIAS, 0, 0, 0)
    features[1] = hash_feature(_BC, rule, b, c)
    features[2] = hash_feature(_ABC, a, b, c)
    features[3] = hash_feature(_BCD, b, c, d)
    features[4] = hash_feature(_LAST, word, 0, 0)
    features[5] = hash_feature(_LAST_THEN_SHAPE, word, shape, 0)
    features[6] = hash_feature(_A_THEN_LAST, a, word, 0)
    features[7] = hash_feature(_LAST_TWO, a_key, word, 0)
    features[8] = hash_feature(_FIRST_AND_LAST, keys[first], word, length)
    features[9] = hash_feature(_NEXT_ONE, keys[index], shape, 0)
    features[10] = hash_feature(_NEXT_THEN_D, keys[index], d, shape)
    features[11] = hash_feature(_NEXT_TWO, keys[index], d_key, 0)
    features[12] = hash_feature(_LENGTH_SO_FAR, length, last_shape, shape)
    features[13] = hash_feature(_REMAINING, remaining, last_shape, shape)
    if shape != IDEOGRAPH:
        return 14
    # Each token is one character, so character n-grams substitute for word features.
    end, start = tokens.ends[index - 1], tokens.starts[index]
    behind = ahead = EMPTY_KEY
    for size in range(1, _MAX_NGRAM_LENGTH + 1):
        if end - size >= tokens.starts[first]:
            behind = extend_hash(behind, read_char(codes, end - size))
        if read_kind(codes, start) > SPACE:
            ahead = extend_hash(ahead, read_char(codes, start))
            start += 1
        features[12 + 2 * size] = hash_feature(_NGRAM_BEHIND, behind, size, 0)
        features[13 + 2 * size] = hash_feature(_NGRAM_AHEAD, ahead, size, 0)
    return 14 + 2 * _MAX_NGRAM_LENGTH


@jit_inline
def _get_extended_shape(tokens: TokenArrays, index: int) -> int:
    """Return a token's full shape with, for a number, its length: a date differs from a time."""
    length = tokens.ends[index] - tokens.starts[index] if get_shape(tokens, index) == NUMBER else 0
    return get_full_shape(tokens, index) * 16 + min(length, 15)
