"""Conversion of model files of earlier format versions, on loading."""

import numpy as np

from tagger.pos.counts import CLASSIC_WEIGHT, Counts
from tagger.pos.schema import decode_counts, decode_header, decode_weights
from tagger.pos.scores import pack_candidate
from tagger.pos.settings import Settings
from tagger.pos.stage import Stage
from tagger.pos.unknown_words import UnknownWordWeights
from tagger.serialization.parts import ModelContents
from tagger.serialization.validation import (
    NamedSection,
    encode_json,
    get_section,
    read_array,
    read_json,
)

# Version 1 did not store the settings of a segmenter's HMM, which were always these.
_SEGMENTER_SETTINGS = Settings(
    word_state_count=2,
    backoff_weight=3.0,
    class_backoff_weight=3.0,
    guess_weight=4.0,
    max_candidates=32,
    candidate_ratio=0.0005,
)


def migrate_version_1(contents: ModelContents) -> ModelContents:
    """Convert the `contents` of a version 1 file to the current version.

    Each HMM's tables are re-estimated from its counts. The tokenizer's weights are kept, so its
    features must keep their meanings. Version 2 needs no conversion: version 3 only extends it.

    Raises:
        CorruptModelError: The header or a converted section is invalid.
    """
    columns = [column for column in ("upos", "xpos") if column in contents]
    header = {**contents.header, "stages": [[column] for column in columns], "lemma columns": []}
    settings_by_stage = dict.fromkeys(columns, decode_header(header)[0])
    if "text units" in contents:
        settings_by_stage["text units"] = _SEGMENTER_SETTINGS
    sections = {name: contents[name] for name in contents if name != "tag pairs"}
    for name, settings in settings_by_stage.items():
        counts = _convert_counts(get_section(sections, f"{name} counts"))
        weights = _convert_weights(get_section(sections, name), len(counts.tags))
        sections |= Stage.from_counts((name,), counts, settings, weights=weights).to_sections()
    pairs = read_json(get_section(contents, "tag pairs"), "json", list[tuple[str, str, int]])
    cooccurrences = [[{"upos": upos, "xpos": xpos}, count] for upos, xpos, count in pairs]
    sections["combinations"] = {"json": encode_json(cooccurrences)}
    return ModelContents(header, sections, filename=contents.filename)


def _convert_counts(section: NamedSection) -> Counts:
    """Version 1 had no `is_classic`, and stored classic counts multiplied by their weight."""
    section["is_classic"] = np.array(False)
    counts = decode_counts(section)
    if counts.expected.emissions.counts.sum() < CLASSIC_WEIGHT / 2:
        return counts
    expected = counts.expected.scale_counts(1 / CLASSIC_WEIGHT)
    return counts._replace(expected=expected, is_classic=True)


def _convert_weights(section: NamedSection, tag_count: int) -> UnknownWordWeights | None:
    """Return the unknown-word weights, or None if they used WordNet hints and must be refitted."""
    wordnet_hints = read_array(section, "emissions.profiles", np.int64) >> 28 & 0xFFFF
    if wordnet_hints.any():
        return None
    cells = read_array(section, "emissions.weights.cells", np.int64)
    scores, tags = cells >> 16, cells & 0xFFFF
    section["emissions.weights.cells"] = pack_candidate(scores, tags, 0)
    return decode_weights(section, tag_count)
