"""Token boundary detection: whether to split or join each pair of adjacent pretokens.

`_apply_hard_constraints` resolves a pair as `_SPLIT` or `_JOIN`, or leaves it `_AMBIGUOUS` for the
classifier. An ambiguous pair matches one general rule, whose number is the index of its weight.
`PRIORS` has the initial weights, which are positive for a split.

General rules, with `|` at the candidate boundary:
    LETTERS_AND_DIGITS: mp|3            AFTER_INITIAL: J|. Ames
    IN_NUMBER: 3|.5                     AFTER_DOTTED: U.S|.
    IN_HYPHENATED: well|-known          AFTER_ABBREVIATION: Dr|. Lee
    IN_CONTRACTION: don|'t              AFTER_CONSONANTS: Ltd|. is
    IN_NAME: AT|&T, e|.g.               AFTER_REFERENCE: Fig|. 2
    AFTER_INFIX: well-|known            AFTER_WORD: Any other word and a period.
    AFTER_SIGN: .|5                     PERCENT: 5|%
    REPEATED: -|-, ?|!                  THOUSANDS: 40| 000
    IN_EMOTICON: :|)                    OTHER: Any other pair.

A contraction is joined here into one token, which `multiword` may then split into words.

The constants from `_RULE_SHAPES` to `_RULE_AHEAD` number the feature templates over the pretokens
`before left | right after`. Model files depend on the numbers.
"""

from typing import NamedTuple

import numpy as np

from tagger.core.batch import Offsets
from tagger.core.characters import SPACE
from tagger.core.jit import as_unsigned, jit_inline
from tagger.tokenization.character_codes import (
    APOSTROPHE,
    AT_SIGN,
    DOT,
    EXCLAMATIONS,
    HYPHEN,
    WIDE_COMMA,
    Codes,
    extend_key,
    hash_literals,
    is_alphanumeric,
    is_emoji,
    pack_code,
    read_char,
    read_kind,
    to_ordinals,
)
from tagger.tokenization.classifier import BoundaryClassifier, hash_feature, predict_boundary
from tagger.tokenization.gold_labels import STARTS_TOKEN
from tagger.tokenization.period_exceptions import is_citation, is_label
from tagger.tokenization.pretokenizer import (
    ADDRESS,
    AMPERSAND,
    HASH,
    IDEOGRAPH,
    INITIAL,
    LOWERCASE,
    MARKUP_SIGNS,
    MAX_WORD_SHAPE,
    NO_SHAPE,
    NUMBER,
    PROTECTED,
    STARTER,
    TITLECASE,
    UNDERSCORE,
    UPPERCASE,
    Pretoken,
    is_extension,
    match_address,
    match_date,
    match_markup,
    read_pretoken,
)
from tagger.tokenization.protected_tokens import ProtectedTokens, is_inside_word, match_protected
from tagger.tokenization.trailing_markers import REFERENCE_KEYS, is_dash, match_trailing_marker
from tagger.tokenization.whitespace import NO_SPACE, ONE_SPACE, PARAGRAPH, skip_space
from tagger.tokenization.word_classes import is_common_word, is_frequent_word, is_starter

OTHER, LETTERS_AND_DIGITS, IN_NUMBER, IN_HYPHENATED, IN_CONTRACTION, IN_NAME = range(6)
AFTER_INFIX, AFTER_SIGN, AFTER_INITIAL, AFTER_DOTTED, AFTER_ABBREVIATION = range(6, 11)
AFTER_CONSONANTS, AFTER_REFERENCE, AFTER_WORD = range(11, 14)
REPEATED, IN_EMOTICON, PERCENT, THOUSANDS = range(14, 18)

_RULE_SHAPES, _SHAPES_BEHIND, _SHAPES_AHEAD, _SHAPES_AROUND, _LEFT, _RIGHT = range(1, 7)
_JOINED, _JOINED_AT_END, _JOINED_AHEAD, _TWO_BEHIND, _TWO_AHEAD, _TRIGRAM = range(7, 13)
_TWO_SIZES, _ALL_SIZES, _RULE_AHEAD = range(13, 16)

_SPLITTING_RULES = (OTHER, AFTER_WORD, PERCENT, THOUSANDS)
PRIORS = {rule: 200 if rule in _SPLITTING_RULES else -200 for rule in range(THOUSANDS + 1)}
PRIORS |= {AFTER_ABBREVIATION: -500, AFTER_REFERENCE: -500, AFTER_DOTTED: -300, OTHER: 300}

# Abbreviations that many languages share and small corpora lack.
TITLES = "mr mrs ms dr prof gen gov sen rep rev capt col maj adm sgt lt mt hon messrs sra dra vs cf"
_ABBREVIATIONS = "approx etc inc corp dept pty"
_ABBREVIATION_KEYS = hash_literals(f"{TITLES} {_ABBREVIATIONS}")

_SPACE_CODE = pack_code(ord(" "), SPACE)
_PERCENT_SIGN, EMPHASIS = ord("%"), to_ordinals("*_")
_REPEATING, _NEVER_TOKEN_FINAL = to_ordinals(".-*=_`'…—"), to_ordinals(',";?')
_CLAUSE_PUNCTUATION = to_ordinals('.,:;!?"')
_NUMBER_INFIXES, _NAME_INFIXES = to_ordinals(".,:/-"), to_ordinals("_·")
_EYES, _EYES_OR_NOSE, _MOUTHS = to_ordinals(":;"), to_ordinals(":;-"), to_ordinals("()")
_CONSONANTS = to_ordinals("bcdfghjklmnpqrstvwxz")
_SHAPE_COUNT = 0x11_0000  # Any character may be a shape.

_SPLIT, _JOIN, _AMBIGUOUS = range(3)

_SHAPE_SHIFT, _COMPOUND_SHIFT, _GAP_MASK = 4, 3, 7
_COMPOUND = 1 << _COMPOUND_SHIFT


class TokenArrays(NamedTuple):
    """A text's tokens as parallel arrays. Kernels fill a prefix of preallocated buffers.

    Attributes:
        starts: Each token's start offset.
        ends: Each token's end offset.
        keys: Each token's key.
        token_flags: `shape << 4 | is_compound << 3 | gap before the token`.
        rule_pairs: Each token's multiword rules, from `pack_rule_pair`, or `MISSING`.
        sentences: The index of each sentence's first token, then the number of tokens.
    """

    starts: Offsets
    ends: Offsets
    keys: Offsets
    token_flags: Offsets
    rule_pairs: Offsets
    sentences: Offsets


@jit_inline
def get_shape(tokens: TokenArrays, index: int) -> int:
    """Return the shape of the first pretoken of token `index`."""
    return int(tokens.token_flags[as_unsigned(index)] >> _SHAPE_SHIFT)


@jit_inline
def get_gap(tokens: TokenArrays, index: int) -> int:
    """Return the type of the gap before token `index`."""
    return int(tokens.token_flags[as_unsigned(index)] & _GAP_MASK)


@jit_inline
def is_compound(tokens: TokenArrays, index: int) -> bool:
    """Return whether token `index` has more than one pretoken."""
    return bool(tokens.token_flags[as_unsigned(index)] & _COMPOUND)


@jit_inline
def get_full_shape(tokens: TokenArrays, index: int) -> int:
    """Return the shape and the compound flag of token `index`, as one feature value."""
    return int(tokens.token_flags[as_unsigned(index)] >> _COMPOUND_SHIFT)


def find_paragraphs(tokens: TokenArrays) -> Offsets:
    """Return the indices of the sentences in `tokens` that start a paragraph."""
    return np.flatnonzero(tokens.token_flags[tokens.sentences[:-1]] & _GAP_MASK == PARAGRAPH)


@jit_inline
def find_tokens(
    codes: Codes,
    classifier: BoundaryClassifier,
    protected: ProtectedTokens,
    unspaced: bool,
    tokens: TokenArrays,
) -> int:
    """Find the tokens of a text.

    Args:
        codes: The text's character codes.
        classifier: The classifier, which is trained if it has gold labels.
        protected: The tokens that must not be split.
        unspaced: If True, each grapheme of an unspaced script is a separate token.
        tokens: Output buffers of `len(codes)` items. This fills `starts`, `ends`, `keys` and
            `token_flags`.

    Returns:
        The number of tokens.
    """
    count = emphasis = complete_end = 0
    has_protected = protected.entry_count > 0
    before = left = Pretoken(0, 0, 0, NO_SHAPE)
    start, gap = skip_space(codes, 0)[0], PARAGRAPH
    while read_kind(codes, start):
        start, count = as_unsigned(start), as_unsigned(count)
        end, key, shape = read_pretoken(codes, start, unspaced)
        end = as_unsigned(end)
        if gap == PARAGRAPH:
            emphasis, left = 0, Pretoken(-1, -1, 0, NO_SHAPE)
        if gap != NO_SPACE and shape < NUMBER and codes[end] == _SPACE_CODE and not has_protected:
            # The fast path: most pretokens are words between spaces.
            tokens.starts[count], tokens.ends[count], tokens.keys[count] = start, end, key
            tokens.token_flags[count] = shape << _SHAPE_SHIFT | gap
            count += 1
            left = Pretoken(start, end, key, shape)
            if read_kind(codes, end + 1) > SPACE:
                start, gap = end + 1, ONE_SPACE
            else:
                start, gap = skip_space(codes, end)
            continue
        right, is_complete = Pretoken(start, end, key, shape), False
        can_extend = read_kind(codes, end) > SPACE and read_kind(codes, end + 1) > SPACE
        if has_protected or can_extend or shape in MARKUP_SIGNS:
            right, is_complete = _extend_pretoken(codes, protected, unspaced, right, complete_end)
            _, end, key, shape = right
        next_start, next_gap = skip_space(codes, end)

        action = _SPLIT  # On both sides of a complete token, except before a clitic: @united's.
        if not is_complete and (start != complete_end or shape == APOSTROPHE):
            action = _apply_hard_constraints(codes, left, right, gap, emphasis)
        if action == _AMBIGUOUS and left.shape == DOT:
            action = _classify_after_dot(codes, classifier, before, left, right)
        if is_complete:
            complete_end = end
        elif _starts_emphasis(codes, right):
            emphasis = shape
        is_boundary = action == _SPLIT
        if action == _AMBIGUOUS:
            token = Pretoken(tokens.starts[count - 1], left.end, tokens.keys[count - 1], NO_SHAPE)
            after = _read_after(codes, right, next_start, next_gap)
            is_boundary = _is_boundary(codes, classifier, token, before, left, right, after)
        if is_boundary:
            tokens.starts[count], tokens.keys[count] = start, key
            tokens.token_flags[count] = shape << _SHAPE_SHIFT | gap
            count += 1
        else:
            tokens.keys[count - 1] = extend_key(tokens.keys[count - 1], codes, left.end, end)
            tokens.token_flags[count - 1] |= _COMPOUND
        tokens.ends[count - 1] = end
        before, left, start, gap = left, right, next_start, next_gap
    for index in range(count, count + 2):  # Sentinels, because features read two tokens ahead.
        tokens.starts[index] = tokens.ends[index] = start
        tokens.keys[index], tokens.token_flags[as_unsigned(index)] = 0, PARAGRAPH
    return count


@jit_inline
def _read_after(codes: Codes, right: Pretoken, start: int, gap: int) -> Pretoken:
    """Read the pretoken at `start`, after `gap`. After a period, skip any trailing marker."""
    if right.shape == DOT and gap == NO_SPACE:
        marker_end = match_trailing_marker(codes, start)
        if marker_end:
            start, gap = skip_space(codes, marker_end)
    if gap == PARAGRAPH:
        return Pretoken(start, start, 0, NO_SHAPE)
    return Pretoken(start, *read_pretoken(codes, start, True))


@jit_inline
def _extend_pretoken(
    codes: Codes, protected: ProtectedTokens, unspaced: bool, pretoken: Pretoken, complete_end: int
) -> tuple[Pretoken, bool]:
    """Extend `pretoken` to the address, markup, date or protected token that it starts, if any.

    Also return whether the result is "complete": markup or a date, which is a whole token even if
    its shape is ordinary. `complete_end` is the end offset of the previous complete token.
    """
    start, end, key, shape = pretoken
    match_end, is_complete = 0, False
    if read_kind(codes, end) > SPACE:
        if shape <= NUMBER and read_kind(codes, end + 1) > SPACE:
            match_end = match_address(codes, start, unspaced)
        is_separate = start == complete_end or not is_alphanumeric(read_kind(codes, start - 1))
        if match_end:
            shape = ADDRESS
        elif shape == NUMBER and is_separate and not is_inside_word(codes, start):
            match_end = match_date(codes, start, unspaced)
        elif shape in MARKUP_SIGNS and (is_separate or shape not in (AT_SIGN, HASH, UNDERSCORE)):
            match_end = match_markup(codes, start)
            if match_end and shape in (AT_SIGN, HASH, UNDERSCORE):
                shape = TITLECASE  # These behave like proper nouns.
        is_complete = match_end > 0 and shape != ADDRESS
        if is_complete and unspaced:
            shape = PROTECTED  # Prevents the segmenter from joining it.
    if protected.entry_count and not is_inside_word(codes, start):
        entry_end = match_protected(codes, start, protected)
        if entry_end > max(match_end, end):
            match_end, shape = entry_end, PROTECTED
    if match_end:
        end, key = match_end, extend_key(key, codes, end, match_end)
    return Pretoken(start, end, key, shape), is_complete


@jit_inline
def _starts_emphasis(codes: Codes, delimiter: Pretoken) -> bool:
    """Return whether `delimiter` is the last of up to three "*" or "_" before a word."""
    if delimiter.shape not in EMPHASIS or not is_alphanumeric(read_kind(codes, delimiter.end)):
        return False
    position = delimiter.start - 1
    while delimiter.start - position < 3 and read_char(codes, position) == delimiter.shape:
        position -= 1
    is_after_word = is_alphanumeric(read_kind(codes, position))
    return not is_after_word and read_char(codes, position) != delimiter.shape


@jit_inline
def _apply_hard_constraints(
    codes: Codes, left: Pretoken, right: Pretoken, gap: int, emphasis: int
) -> int:
    """Return `_SPLIT`, `_JOIN` or `_AMBIGUOUS` for the boundary between `left` and `right`.

    `emphasis` is the character that most recently opened emphasis in this paragraph, or 0.
    """
    if gap != NO_SPACE:  # Only digit groups may be joined across a space, as in "40 000".
        is_group = left.shape == right.shape == NUMBER and gap == ONE_SPACE
        is_group = is_group and right.end - right.start == 3 and left.end - left.start <= 3
        return _AMBIGUOUS if is_group else _SPLIT
    # An ideograph, address or protected token is never joined to a neighbor here.
    if IDEOGRAPH <= left.shape <= PROTECTED or IDEOGRAPH <= right.shape <= PROTECTED:
        return _SPLIT
    if WIDE_COMMA in (left.shape, right.shape) or is_emoji(left.shape) or is_emoji(right.shape):
        return _SPLIT
    if left.shape in EMPHASIS or right.shape in EMPHASIS:
        delimiter = left if left.shape in EMPHASIS else right
        is_inside = is_alphanumeric(read_kind(codes, delimiter.start - 1))
        if is_inside and is_alphanumeric(read_kind(codes, delimiter.end)):
            return _JOIN if delimiter.shape == UNDERSCORE else _AMBIGUOUS
        if delimiter.shape == emphasis or _starts_emphasis(codes, right):
            return _JOIN if left.shape == right.shape else _SPLIT
        if right.shape == UNDERSCORE == read_char(codes, left.start - 1) and left.shape <= NUMBER:
            return _JOIN  # The end of an identifier, as in "snake_case_".
    if left.shape <= NUMBER:
        is_trailing = not is_alphanumeric(read_kind(codes, right.end))
        if is_trailing and right.shape in _NEVER_TOKEN_FINAL:
            return _SPLIT
    elif left.shape in _CLAUSE_PUNCTUATION and is_dash(codes, right.start):
        return _SPLIT
    return _AMBIGUOUS


@jit_inline
def _classify_after_dot(
    codes: Codes, classifier: BoundaryClassifier, before: Pretoken, dot: Pretoken, right: Pretoken
) -> int:
    """Return `_SPLIT`, `_JOIN` or `_AMBIGUOUS` for the boundary between `dot` and `right`."""
    if match_trailing_marker(codes, right.start):
        return _SPLIT
    if before.end == dot.start:
        return _AMBIGUOUS
    # After a space, a period starts a name, as in ".NET" and ".txt", or is a misplaced stop.
    if right.shape == UPPERCASE:
        return _AMBIGUOUS if before.shape == UPPERCASE else _JOIN
    if right.shape == NUMBER or is_extension(right.key):
        return _JOIN
    is_word = is_frequent_word(classifier, right.key) or is_common_word(classifier, right.key)
    return _JOIN if right.shape == LOWERCASE and not is_word else _AMBIGUOUS


@jit_inline
def _is_boundary(
    codes: Codes,
    classifier: BoundaryClassifier,
    token: Pretoken,
    before: Pretoken,
    left: Pretoken,
    right: Pretoken,
    after: Pretoken,
) -> bool:
    """Predict whether the ambiguous pair `left` and `right` is split."""
    if right.shape == DOT and token.start == left.start and after.start > right.end:
        if is_label(codes, classifier, before, left, after):
            return True
        if is_citation(codes, classifier, before, left, after):
            return False
    feature_count = _extract_features(codes, classifier, token, before, left, right, after)
    return predict_boundary(classifier, feature_count, right.start, STARTS_TOKEN)


@jit_inline
def _extract_features(
    codes: Codes,
    classifier: BoundaryClassifier,
    token: Pretoken,
    before: Pretoken,
    left: Pretoken,
    right: Pretoken,
    after: Pretoken,
) -> int:
    """Write the features of the boundary between `left` and `right`, and return their count.

    `token` spans the current token up to the end of `left`.
    """
    rule = _select_rule(codes, token, left, right, after)
    starts_token = token.start == left.start
    pair = left.shape * _SHAPE_COUNT + right.shape
    # `behind` and `ahead` pack the shape of `before` and `after` with whether it is separate from
    # the pair. `before` is ignored across a space, where it is uninformative.
    behind = before.shape * 2 + starts_token if before.end == left.start else -1
    behind_key = before.key if before.end == left.start else -1
    is_before_space = after.start > right.end or after.shape == NO_SHAPE
    precedes_starter = right.shape == DOT and is_starter(classifier, after.key, after.shape)
    next_shape = STARTER if precedes_starter and read_char(codes, after.end) != DOT else after.shape
    ahead = next_shape * 2 + is_before_space
    sizes = min(left.end - left.start, 6) * 8 + min(right.end - right.start, 6)
    features = classifier.features
    features[0] = rule
    features[1] = hash_feature(_RULE_SHAPES, rule, pair, starts_token)
    features[2] = hash_feature(_SHAPES_BEHIND, behind, pair, 0)
    features[3] = hash_feature(_SHAPES_AHEAD, ahead, pair, starts_token)
    features[4] = hash_feature(_SHAPES_AROUND, behind, pair, ahead)
    features[5] = hash_feature(_LEFT, left.key, right.shape, starts_token)
    features[6] = hash_feature(_RIGHT, left.shape, right.key, starts_token)
    features[7] = hash_feature(_JOINED, token.key, right.key, 0)
    features[8] = hash_feature(_JOINED_AT_END, token.key, right.key, is_before_space)
    features[9] = hash_feature(_JOINED_AHEAD, token.key, right.key, ahead)
    features[10] = hash_feature(_TWO_BEHIND, behind_key, left.key, right.shape)
    features[11] = hash_feature(_TWO_AHEAD, right.key, after.key, is_before_space)
    features[12] = hash_feature(_TRIGRAM, left.key, right.key, after.key)
    features[13] = hash_feature(_TWO_SIZES, pair, sizes, ahead)
    sizes = sizes * 8 + (0 if is_before_space else min(after.end - after.start, 6))
    features[14] = hash_feature(_ALL_SIZES, pair, sizes, token.end - token.start)
    features[15] = hash_feature(_RULE_AHEAD, rule, right.shape, ahead)
    # Repeating this feature raises its learning rate, so that a few examples generalize.
    features[16] = features[17] = features[1]
    return 18


@jit_inline
def _select_rule(
    codes: Codes, token: Pretoken, left: Pretoken, right: Pretoken, after: Pretoken
) -> int:
    starts_token = token.start == left.start
    next_shape = after.shape if after.start == right.end else NO_SHAPE
    if left.end < right.start:
        return THOUSANDS
    if left.shape <= NUMBER:
        if right.shape <= NUMBER:
            return LETTERS_AND_DIGITS
        if left.shape == next_shape == NUMBER and right.shape in _NUMBER_INFIXES:
            return IN_NUMBER
        if right.shape == DOT:
            return _select_dot_rule(codes, token, left, after, next_shape)
        if NO_SHAPE < next_shape <= NUMBER:
            if right.shape == HYPHEN:
                return IN_HYPHENATED
            if right.shape == APOSTROPHE:
                return IN_CONTRACTION
            is_name_ampersand = right.shape == AMPERSAND and left.shape != LOWERCASE
            if right.shape in _NAME_INFIXES or is_name_ampersand:
                return IN_NAME
        return PERCENT if left.shape == NUMBER and right.shape == _PERCENT_SIGN else OTHER
    if right.shape <= NUMBER:
        if not starts_token and is_alphanumeric(read_kind(codes, left.start - 1)):
            return AFTER_INFIX
        is_sign = left.shape == AT_SIGN or (left.shape == HASH and right.shape != NUMBER)
        is_sign = is_sign or (left.shape == DOT and right.shape == NUMBER)
        return AFTER_SIGN if is_sign and read_kind(codes, left.start - 1) <= SPACE else OTHER
    is_repeated = left.shape == right.shape and left.shape in _REPEATING
    if is_repeated or (left.shape in EXCLAMATIONS and right.shape in EXCLAMATIONS):
        return REPEATED
    is_face = read_char(codes, token.start) in _EYES and left.shape in _EYES_OR_NOSE
    is_mouth = right.shape in _MOUTHS or (right.shape == HYPHEN and next_shape in _MOUTHS)
    return IN_EMOTICON if is_face and is_mouth and not 0 < next_shape < MAX_WORD_SHAPE else OTHER


@jit_inline
def _select_dot_rule(
    codes: Codes, token: Pretoken, left: Pretoken, after: Pretoken, next_shape: int
) -> int:
    """Return the general rule for a period after `left`, a run of letters or digits."""
    length = left.end - left.start
    if next_shape == DOT or left.shape == NUMBER:
        return OTHER
    if next_shape == LOWERCASE or (next_shape == INITIAL and length <= 2):
        return IN_NAME
    if token.start < left.start:
        is_dotted = length <= 2 and read_char(codes, left.start - 1) == DOT
        return AFTER_DOTTED if is_dotted else AFTER_WORD
    if after.shape == NO_SHAPE:
        return AFTER_WORD
    if after.shape == NUMBER and left.key in REFERENCE_KEYS:
        return AFTER_REFERENCE
    if left.shape == INITIAL:
        return AFTER_INITIAL
    if left.key in _ABBREVIATION_KEYS:
        return AFTER_ABBREVIATION
    if length > 4 or left.shape != TITLECASE:
        return AFTER_WORD
    for position in range(left.start, left.end):
        if read_char(codes, position) not in _CONSONANTS:
            return AFTER_WORD
    return AFTER_CONSONANTS  # As in "Ltd" and "Blvd".
