"""The stored keys of a model file, and the functions that encode, decode and validate each part.

A file has a header and named sections, each of which maps stored keys to arrays. `Model.contents`,
`Model.from_contents` and `Stage.to_sections` name the sections.

Every stored key is declared here, separately from the Python field that holds its value, so
renaming a field does not change the format. The checks refer to arrays by their stored keys.

A change to a stored key, to its meaning or to `core.hashing` needs a new `archive.VERSION` and a
step in `pos.migrations`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import Any

import msgspec
import numpy as np

from tagger.core.batch import NO_TAG
from tagger.core.characters import to_code_points, to_text
from tagger.core.columns import CHUNK, COLUMNS, LEMMA, Column
from tagger.core.errors import UsageError
from tagger.core.hashing import Keys
from tagger.core.strings import StringArray
from tagger.pos.counts import ANY_CASELESS, BOUNDARY, KEY_TYPES, MAX_TAGS, Counts, NgramCounts
from tagger.pos.decoding.constraints import CooccurrenceCounts
from tagger.pos.lemmatization.contexts import ContextWeights
from tagger.pos.lemmatization.overrides import LemmaOverrides
from tagger.pos.lemmatization.tables import MAX_RULES_PER_SUFFIX, LemmaTables
from tagger.pos.rescoring.contexts import ANCHOR_COUNT, ATTRIBUTE_COUNT
from tagger.pos.rescoring.rescorer import Rescorer
from tagger.pos.rescoring.tag_properties import TagProperties
from tagger.pos.rescoring.templates import MAX_TEMPLATE_FIELDS
from tagger.pos.row_displacement import MAX_COLUMNS
from tagger.pos.scores import get_tag
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import SparseCounts
from tagger.pos.states import GENERIC_CLASS_COUNT, States
from tagger.pos.tables import CASE_INSENSITIVE, Emissions, StageTables
from tagger.pos.transitions import Transitions, get_link_row
from tagger.pos.unknown_words import UnknownWordWeights
from tagger.pos.word_features import get_word_class
from tagger.serialization.frozen import freeze_json
from tagger.serialization.validation import (
    CorruptModelError,
    NamedSection,
    Section,
    UnsupportedModelError,
    convert_json,
    encode_json,
    read_array,
    read_json,
    require,
)

Card = frozendict[str, Any]
Lexicons = Mapping[Column, Mapping[str, Sequence[str]]]  # By column, each word's allowed tags.

_MAX_WORD_LENGTH = 10_000
_OPTIONAL_KEYS = frozenset({"min_uncertainty"})  # If absent, the field has its default value.
_MAX_TEMPLATE_COUNT = 1000
_KEY_LIMIT = 1 << 62  # The exclusive upper bound of hash keys, and of counts.
_CODE_POINT_COUNT = 0x110000

# Stored key: field of `Settings`, in the stored order.
SETTING_FIELDS = {
    "order": "order",
    "smoothing": "smoothing",
    "add_k": "add_k",
    "word_state_count": "word_state_count",
    "backoff_weight": "backoff_weight",
    "class_backoff_weight": "class_backoff_weight",
    "guess_weight": "guess_weight",
    "rare_count": "rare_count",
    "max_candidates": "max_candidates",
    "candidate_ratio": "candidate_ratio",
    "tags_per_candidate": "tags_per_candidate",
    "smallest_score": "smallest_score",
    "beam": "beam",
    "temperature": "temperature",
    "max_word_classes": "max_word_classes",
    "joint_tags": "joint_tags",
    "added_weight": "added_weight",
    "rescore": "rescore",
}
# Stored key: field of `api.results.Round`, in the stored order.
ROUND_FIELDS = {
    "column": "column",
    "number": "number",
    "log_likelihood": "log_likelihood",
    "accuracy": "accuracy",
    "changed": "changed",
}
# Stored key: (field, type). The type is a NumPy type for a vector, one in a list for a matrix, int,
# float, bool, another record, or `list` or `StringArray` for strings, which are stored as "chars"
# and "lengths". Nested keys are joined by dots, as in "emissions.weights.keys".
RECORD_FIELDS: dict[type, dict[str, tuple[str, Any]]] = {
    SparseCounts: {"keys": ("keys", [np.int32]), "counts": ("counts", np.float64)},
    NgramCounts: {
        "emissions": ("emissions", SparseCounts),
        "triples": ("trigrams", SparseCounts),
        "pairs": ("bigrams", SparseCounts),
    },
    States: {"class_starts": ("class_starts", np.int64), "tags": ("tags", np.int64)},
    UnknownWordWeights: {
        "keys": ("keys", np.int64),
        "sizes": ("sizes", np.int64),
        "cells": ("cells", np.int64),
        "wordless": ("is_symbol_tag", np.bool_),
    },
    Transitions: {
        "n_tags": ("tag_count_with_boundary", int),
        "order": ("order", int),
        "has_end": ("has_end", bool),
        "tag_pairs": ("tag_bigram_scores", np.int32),
        "tag_bonuses": ("tag_log_ratios", np.int32),
        "state_links": ("state_links", np.int64),
        "tag_links": ("tag_links", np.int64),
        "arrival_rows": ("incoming_rows", np.uint32),
        "contexts": ("contexts", np.int64),
        "context_rows": ("context_rows", np.uint32),
        "state_bonuses": ("state_log_ratios", np.int32),
        "state_rows": ("state_rows", np.uint32),
    },
    Emissions: {
        "keys": ("keys", np.int64),
        "sizes": ("sizes", np.uint16),
        "candidates": ("candidates", np.int64),
        "profiles": ("profiles", np.int64),
        "commonest_tags": ("most_frequent_tags", [np.int16]),
        "is_ambiguous": ("is_ambiguous", [np.bool_]),
        "weights": ("weights", UnknownWordWeights),
        "variants": ("character_variants", np.uint32),
        "reads_case": ("case_mode", int),
    },
    StageTables: {
        "tags": ("tags", list),
        "tag_shares": ("tag_priors", np.float64),
        "states": ("states", States),
        "class_words": ("class_words", StringArray),
        "transitions": ("transitions", Transitions),
        "emissions": ("emissions", Emissions),
    },
    Counts: {
        "words": ("words", list),
        "tags": ("tags", list),
        "tagged": ("tagged", NgramCounts),
        "expected": ("expected", NgramCounts),
        "is_classic": ("is_classic", bool),
    },
    TagProperties: {
        "keys": ("keys", np.int64),
        "coarse_keys": ("coarse_keys", np.int64),
        "roles": ("roles", np.int64),
        "component_bounds": ("component_bounds", np.int64),
        "components": ("components", np.int32),
    },
    Rescorer: {
        "fields": ("fields", [np.int64]),
        "templates": ("templates", [np.int64]),
        "weights": ("weights", np.int8),
        "component_names": ("component_names", StringArray),
        "properties": ("properties", TagProperties),
        "temperature": ("temperature", float),
        "min_uncertainty": ("min_uncertainty", float),
    },
    LemmaTables: {
        "prefixes": ("prefixes", StringArray),
        "cuts": ("strip_lengths", np.int64),
        "endings": ("lemma_suffixes", StringArray),
        "keys": ("keys", np.int64),
        "values": ("values", np.int32),
        "suffix_keys": ("suffix_keys", np.int64),
        "sizes": ("sizes", np.uint16),
        "rules": ("rules", np.int32),
        "shares": ("probabilities", np.float32),
    },
}


class _StoredRound(msgspec.Struct):
    """In this and the other `msgspec.Struct` classes, the attribute names are stored keys."""

    column: str
    number: int
    log_likelihood: float | None
    accuracy: float | None
    changed: float | None = None


class _StoredRefinement(msgspec.Struct):
    sources: list[str]
    classic: bool
    kept: dict[str, int]
    rounds: list[_StoredRound]


class _StoredCorpus(msgspec.Struct):
    sources: list[str]
    sentences: int
    words: int
    tags: dict[str, dict[str, int]]


class _StoredCard(msgspec.Struct):
    """The keys of a card that the package reads. A card may have others."""

    title: str = ""
    corpora: list[_StoredCorpus] = []
    refinements: list[_StoredRefinement] = []
    data: list[str] = []
    licence: list[str] = []
    scores: list[str] = []


class _StoredHeader(msgspec.Struct):
    settings: dict[str, Any]
    card: _StoredCard
    stages: list[list[str]]
    lemma_columns: list[str] = msgspec.field(name="lemma columns")


class _StoredLemmaCounts(msgspec.Struct):
    columns: list[str]
    rows: list[tuple[list[str], int]]


class _StoredLemmaOverrides(msgspec.Struct):
    rows_by_word: dict[str, list[tuple[str, str, str]]] = msgspec.field(name="words")
    upos_by_xpos: dict[str, list[str]] = msgspec.field(name="upos by xpos")


def freeze_card(entries: Mapping[str, Any]) -> Card:
    """Validate a caller's card, and return a read-only copy.

    Raises:
        TypeError: JSON cannot represent a key or a value of `entries`.
        UsageError: A standard key has a value of the wrong type, or `entries` is circular.
    """
    try:
        card: Card = freeze_json(dict(entries))
        msgspec.convert(card, _StoredCard)
    except (msgspec.ValidationError, UnicodeEncodeError, RecursionError) as error:
        raise UsageError(f"invalid card entries: {error}") from None
    return card


def decode_header(header: Mapping[str, Any]) -> tuple[Settings, Card]:
    """Validate all of `header`, and return its settings and its card.

    Raises:
        CorruptModelError: The header is invalid.
        UnsupportedModelError: It has a column or a setting that this release does not support.
    """
    convert_json(header, _StoredHeader, "header")
    for columns in header["stages"]:
        require(
            columns and {LEMMA, CHUNK}.isdisjoint(columns),
            f"stages has the invalid entry {columns}",
        )
        _check_supported("column", set(columns), COLUMNS.keys())
    _check_supported("setting", header["settings"].keys(), SETTING_FIELDS.keys())
    arguments = {SETTING_FIELDS[key]: value for key, value in header["settings"].items()}
    try:
        return Settings(**arguments), freeze_json(header["card"])
    except UsageError as error:
        raise CorruptModelError(f"settings/{error}") from None
    except RecursionError:
        raise CorruptModelError("card is nested too deeply") from None


def encode_fields(record: object, fields: Mapping[str, str]) -> dict[str, Any]:
    """Return the values of `record` by stored key. `fields` maps each key to its field."""
    return {key: getattr(record, field) for key, field in fields.items()}


def encode_record(record: Any, prefix: str = "") -> Section:
    """Encode a `record` of a type in `RECORD_FIELDS`, with `prefix` before each key."""
    arrays: dict[str, Any] = {}
    for key, (field, field_type) in RECORD_FIELDS[type(record)].items():
        value = getattr(record, field)
        if field_type in (list, StringArray):
            strings = StringArray.pack_strings(value if field_type is list else value.to_list())
            arrays[f"{prefix}{key}.chars"] = strings.chars
            arrays[f"{prefix}{key}.lengths"] = strings.lengths
        elif type(value) in RECORD_FIELDS:
            arrays.update(encode_record(value, f"{prefix}{key}."))
        else:
            arrays[prefix + key] = np.asarray(value)
    return arrays


def decode_tables(section: NamedSection) -> StageTables:
    """Decode and validate the tables of a stage."""
    tables = _decode_record(StageTables, section)
    tag_count, state_count = len(section["tags.lengths"]), len(section["states.tags"])
    class_size = tag_count + 1  # A generic class has a state for each tag and for the boundary.
    class_count = GENERIC_CLASS_COUNT + len(section["class_words.lengths"])
    section.check_field("tags", 0 < tag_count <= MAX_TAGS, f"has {tag_count} items")
    section.check_length("tag_shares", class_size)
    section.check_range("tag_shares", 1, 1e-300)
    section.check_length("states.class_starts", class_count + 1)
    starts = section["states.class_starts"]
    sizes = np.diff(starts)
    is_valid = (sizes > 0).all() and (sizes[:GENERIC_CLASS_COUNT] == class_size).all()
    section.check_field("states.class_starts", is_valid and starts[0] == 0, "has invalid offsets")
    section.check_length("states.tags", starts[-1])
    section.check_field("states.tags", class_size + state_count <= MAX_COLUMNS, "is too long")
    section.check_range("states.tags", class_size)
    _check_transitions(section, class_size, state_count)
    _check_emissions(section, tag_count, state_count, class_count)

    # Kernels need a read-only array.
    variants = tables.emissions.character_variants.view()
    variants.flags.writeable = False
    return tables._replace(emissions=tables.emissions._replace(character_variants=variants))


def decode_weights(section: NamedSection, tag_count: int) -> UnknownWordWeights:
    """Decode and validate the unknown-word weights in the tables of a stage."""
    prefix = "emissions.weights."
    weights = _decode_record(UnknownWordWeights, section, prefix)
    _check_sparse_rows(section, f"{prefix}keys", f"{prefix}sizes", f"{prefix}cells", tag_count)
    section.check_length(f"{prefix}wordless", tag_count)
    section.check_range(f"{prefix}cells", tag_count, values=get_tag(section[f"{prefix}cells"]))
    return weights


def decode_counts(section: NamedSection) -> Counts:
    """Decode and validate the counts of a stage."""
    counts = _decode_record(Counts, section)
    words, tags = counts.words, counts.tags
    is_sorted = tags == sorted(set(tags))
    section.check_field("tags", is_sorted and all(tags), "has unsorted, repeated or empty items")
    section.check_field("words", len(set(words)) == len(words), "has repeated items")
    section.check_field("tagged.emissions", len(section["tagged.emissions.counts"]), "is empty")
    id_ranges = {"w": (len(words), ANY_CASELESS), "t": (len(tags), BOUNDARY)}
    for group in ("tagged", "expected"):
        for table, key_types in zip(RECORD_FIELDS[NgramCounts], KEY_TYPES, strict=True):
            key, counts_key = f"{group}.{table}.keys", f"{group}.{table}.counts"
            section.check_length(key, len(key_types))
            section.check_length(counts_key, section[key].shape[1])
            section.check_range(counts_key, _KEY_LIMIT, 1e-300)
            for key_type, ids in zip(key_types, section[key], strict=True):
                end, min_sentinel = id_ranges[key_type]
                section.check_range(key, end, 0 if table == "emissions" else min_sentinel, ids)
    return counts


def decode_rescorer(section: NamedSection) -> Rescorer:
    """Decode and validate the rescorer of a stage."""
    rescorer = _decode_record(Rescorer, section)
    fields = section["fields"]
    for key, expected in (("fields", 2), ("templates", MAX_TEMPLATE_FIELDS)):
        actual = section[key].shape[1]
        section.check_field(key, actual == expected, f"has {actual} columns, expected {expected}")
        section.check_field(key, len(section[key]) <= _MAX_TEMPLATE_COUNT, "has too many rows")
    section.check_range("fields", ATTRIBUTE_COUNT, values=fields[:, 0])
    section.check_range("fields", ANCHOR_COUNT, values=fields[:, 1])
    section.check_range("templates", len(fields))
    section.check_range("temperature", 1e3, 1e-3)
    section.check_field("min_uncertainty", 0 <= rescorer.min_uncertainty <= 1, "is not from 0 to 1")
    is_power_of_two = len(section["weights"]).bit_count() == 1
    section.check_field("weights", is_power_of_two, "has a length that is not a power of two")
    tag_count = len(section["properties.keys"])
    for key in ("properties.keys", "properties.coarse_keys", "properties.roles"):
        section.check_length(key, tag_count)
        section.check_range(key, _KEY_LIMIT)
    section.check_length("properties.component_bounds", tag_count + 1)
    component_count = len(section["properties.components"])
    section.check_range("properties.component_bounds", component_count + 1)
    names = rescorer.component_names.to_list()
    section.check_field("component_names", len(set(names)) == len(names), "has repeated items")
    section.check_range("properties.components", len(names))
    return rescorer


def decode_lemma_tables(section: NamedSection) -> LemmaTables:
    """Decode and validate the lemmatizer's tables."""
    tables = _decode_record(LemmaTables, section)
    rule_count = len(section["cuts"])
    section.check_length("prefixes.lengths", rule_count)
    section.check_length("endings.lengths", rule_count)
    section.check_range("cuts", _MAX_WORD_LENGTH)
    section.check_range("keys", _KEY_LIMIT)
    section.check_length("values", len(section["keys"]))
    section.check_range("values", _KEY_LIMIT)  # Kernels check the rule ids among them.
    _check_sparse_rows(section, "suffix_keys", "sizes", "rules", MAX_RULES_PER_SUFFIX)
    section.check_range("rules", rule_count)
    section.check_length("shares", len(section["rules"]))
    return tables


def encode_lemma_counts(counts: Counter[tuple[str, ...]]) -> Section:
    """Encode `counts` of (word, lemma, *tags), which have a tag for each lemma input column."""
    rows = sorted(counts.items())
    return {"json": encode_json({"columns": COLUMNS[LEMMA].depends_on, "rows": rows})}


def decode_lemma_counts(section: NamedSection) -> Counter[tuple[str, ...]]:
    """Invert `encode_lemma_counts`. The tag is "" for an input column that the file lacks."""
    stored = read_json(section, "json", _StoredLemmaCounts)
    counts: Counter[tuple[str, ...]] = Counter()
    for row, count in stored.rows:
        is_valid = len(row) == 2 + len(stored.columns) and 0 <= count < _KEY_LIMIT
        require(is_valid, "lemmas counts/json has a row with an invalid length or count")
        tags = dict(zip(stored.columns, row[2:], strict=True))
        counts[*row[:2], *[tags.get(column, "") for column in COLUMNS[LEMMA].depends_on]] += count
    return counts


def encode_cooccurrences(cooccurrences: CooccurrenceCounts) -> Section:
    """Encode `cooccurrences` as JSON rows of [values by column, count]."""
    rows = [[dict(values), count] for values, count in sorted(cooccurrences.items())]
    return {"json": encode_json(rows)}


def decode_cooccurrences(section: NamedSection) -> CooccurrenceCounts:
    """Invert `encode_cooccurrences`."""
    rows = read_json(section, "json", list[tuple[dict[str, str], int]])
    is_valid = all(0 < count < _KEY_LIMIT for _, count in rows)
    section.check_field("json", is_valid, "has a count out of range")
    return Counter({tuple(sorted(values.items())): count for values, count in rows})


def decode_context_weights(section: NamedSection) -> ContextWeights:
    """Decode the weights of the homographs' lemmas, which are nested JSON objects."""
    weights: ContextWeights = read_json(section, "json", dict[str, dict[str, dict[str, float]]])
    section.check_field("json", weights, "is empty")
    return weights


def encode_lemma_overrides(overrides: LemmaOverrides) -> Section:
    """Encode a lexicon's lemmas as JSON, with rows of [UPOS, XPOS, lemma] for each word."""
    stored = {"words": overrides.rows_by_word, "upos by xpos": overrides.upos_by_xpos}
    return {"json": encode_json(stored)}


def decode_lemma_overrides(section: NamedSection) -> LemmaOverrides:
    """Invert `encode_lemma_overrides`."""
    stored = read_json(section, "json", _StoredLemmaOverrides)
    lemmas = [lemma for rows in stored.rows_by_word.values() for _, _, lemma in rows]
    _check_lexicon_words(section, [*stored.rows_by_word, *lemmas])
    return LemmaOverrides(stored.rows_by_word, stored.upos_by_xpos)


def decode_headwords(section: NamedSection) -> list[str]:
    """Decode a lexicon's headwords, which are a JSON list."""
    headwords: list[str] = read_json(section, "json", list[str])
    _check_lexicon_words(section, headwords)
    return headwords


def _check_lexicon_words(section: NamedSection, words: list[str]) -> None:
    is_valid = all(0 < len(word) <= _MAX_WORD_LENGTH for word in words)
    problem = f"has a word or lemma that is empty or over {_MAX_WORD_LENGTH:,} characters"
    section.check_field("json", is_valid, problem)


def decode_fingerprints(section: NamedSection) -> Keys:
    """Decode the hashes of the sampled training sentences."""
    return read_array(section, "keys", np.int64)


def _decode_record[Record](
    record_type: type[Record], section: NamedSection, prefix: str = ""
) -> Record:
    values: dict[str, Any] = {}
    for key, (field, field_type) in RECORD_FIELDS[record_type].items():
        path = prefix + key
        if key in _OPTIONAL_KEYS and path not in section:
            continue
        if isinstance(field_type, list):
            values[field] = read_array(section, path, field_type[0], dimension_count=2)
        elif field_type in (int, float, bool):
            values[field] = read_array(section, path, field_type, dimension_count=0).item()
        elif field_type is list:
            values[field] = _decode_strings(section, path).to_list()
        elif field_type is StringArray:
            values[field] = _decode_strings(section, path)
        elif field_type in RECORD_FIELDS:
            values[field] = _decode_record(field_type, section, f"{path}.")
        else:
            values[field] = read_array(section, path, field_type)
    return record_type(**values)


def _decode_strings(section: NamedSection, path: str) -> StringArray:
    chars = read_array(section, f"{path}.chars", np.uint32)
    lengths = read_array(section, f"{path}.lengths", np.int64)
    section.check_range(f"{path}.chars", _CODE_POINT_COUNT)
    section.check_range(f"{path}.lengths", _MAX_WORD_LENGTH)
    section.check_length(f"{path}.chars", int(lengths.sum()))
    return StringArray.from_lengths(to_code_points(to_text(chars)), lengths)


def _check_supported(kind: str, names: Set[str], supported_names: Set[str]) -> None:
    if unsupported_names := names - supported_names:
        raise UnsupportedModelError(
            f"this release does not support the model's {kind} {min(unsupported_names)!r}: "
            "install a newer hmm-tagger"
        )


def _check_sparse_rows(
    section: NamedSection, hashes_key: str, sizes_key: str, items_key: str, max_size: int
) -> None:
    """Check a table in which the row with hash i has the next `sizes[i]` items."""
    section.check_range(hashes_key, _KEY_LIMIT)
    section.check_length(hashes_key, len(section[sizes_key]))
    section.check_range(sizes_key, max_size + 1)
    section.check_length(items_key, section[sizes_key].sum())


def _check_transitions(section: NamedSection, tag_count: int, state_count: int) -> None:
    """Check the transitions of a stage. `tag_count` includes the sentence boundary."""
    section.check_range("transitions.order", 3, 1)
    section.check_range("transitions.n_tags", tag_count + 1, tag_count)
    for key in ("tag_pairs", "tag_links"):
        section.check_length(f"transitions.{key}", tag_count * tag_count)
    for key in ("state_links", "arrival_rows", "context_rows"):
        section.check_length(f"transitions.{key}", state_count)
    section.check_length("transitions.state_rows", 2 * state_count)
    # All the columns of a row must lie within the row's sparse table.
    for key, table, width in (
        ("context_rows", "contexts", tag_count),
        ("state_rows", "state_bonuses", state_count),
        ("arrival_rows", "tag_bonuses", tag_count),
    ):
        section.check_range(f"transitions.{key}", len(section[f"transitions.{table}"]) - width + 1)
    end = len(section["transitions.tag_bonuses"]) - tag_count + 1
    for key in ("transitions.state_links", "transitions.tag_links", "transitions.contexts"):
        section.check_range(key, end, values=get_link_row(section[key]))


def _check_emissions(
    section: NamedSection, tag_count: int, state_count: int, class_count: int
) -> None:
    _check_sparse_rows(
        section, "emissions.keys", "emissions.sizes", "emissions.candidates", tag_count
    )
    profiles = section["emissions.profiles"]
    word_count = len(section["emissions.keys"]) - len(profiles)
    section.check_field("emissions.profiles", word_count > 0, "is not shorter than emissions.keys")
    section.check_range("emissions.profiles", class_count, values=get_word_class(profiles))
    # A view of the packed fields avoids the large temporary arrays of `get_state` and `get_tag`.
    packed_fields = np.ascontiguousarray(section["emissions.candidates"]).view(np.uint16)
    is_valid = packed_fields[::4].max(initial=0) < state_count
    is_valid &= packed_fields[1::4].max(initial=0) < tag_count
    section.check_field("emissions.candidates", is_valid, "has a state or a tag out of range")
    column_count = len(section.name.split("+"))  # See `Stage.name`.
    for key in ("emissions.commonest_tags", "emissions.is_ambiguous"):
        actual, expected = section[key].shape, (column_count, word_count)
        section.check_field(key, actual == expected, f"has shape {actual}, expected {expected}")
    section.check_range("emissions.commonest_tags", tag_count, NO_TAG)
    section.check_range("emissions.reads_case", CASE_INSENSITIVE + 1)
    section.check_range("emissions.variants", _CODE_POINT_COUNT)
    decode_weights(section, tag_count)
