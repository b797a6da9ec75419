"""The stored keys are fixed, and corrupt contents give a ModelError or a model that works."""

import copy
import json
from contextlib import suppress
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

import tagger
from tagger import TaggerError
from tagger.api.inspection import describe_model, summarize_tags
from tagger.api.results import Round
from tagger.core.batch import Batch, Tagged, Tags
from tagger.pos import schema
from tagger.pos.model import Model
from tagger.pos.rescoring.contexts import ANCHOR_COUNT, ATTRIBUTE_COUNT
from tagger.serialization.archive import write_archive
from tagger.serialization.parts import ModelContents
from tagger.serialization.validation import encode_json

CORPUS = [
    Tagged(
        Batch.from_sentences([["The", "dog", "barks"], ["Dogs", "dog", "the", "dog"]]),
        {
            "upos": Tags.from_strings(["DET", "NOUN", "VERB", "NOUN", "VERB", "DET", "NOUN"]),
            "xpos": Tags.from_strings(["DT", "NN", "VBZ", "NNS", "VBP", "DT", "NN"]),
            "lemma": Tags.from_strings(["the", "dog", "bark", "dog", "dog", "the", "dog"]),
        },
    )
]
WORDS = [["The", "dog", "barks", "the", "Dogs", "dog-like", "fox"], ["dog", "dogs", "!"]]
OPERATIONS = [
    lambda model: model.predict(WORDS, "lemma"),
    lambda model: repr(model.explain(WORDS[0])),
    lambda model: list(describe_model(model)),
    lambda model: summarize_tags(model, "upos"),
    lambda model: model.rounds,
    lambda model: model.with_lexicon({"cat": "NOUN"}).tag_text("The cat."),
    lambda model: model.refine(WORDS[1:], iterations=1).predict(WORDS),
    lambda model: tagger.train(CORPUS, base=model).predict(WORDS),
]


@pytest.fixture(scope="module")
def contents():
    model = tagger.train(CORPUS, word_state_count=2, lexicon={"fox": "NOUN"})
    return model.refine(WORDS[1:], iterations=1).model.contents


def build_tagger(header, sections):
    return tagger.Tagger(Model.from_contents(ModelContents(header, sections)), "my")


def run_operations(header, sections, operations=OPERATIONS):
    """Return whether all `operations` succeed. A failing one must raise a `TaggerError`."""
    results = []
    with suppress(TaggerError), np.errstate(all="ignore"):
        model = build_tagger(header, sections)
        for operation in operations:
            with suppress(TaggerError):
                results.append(operation(model))
    return len(results) == len(operations)


def iter_corrupt_arrays(array):
    """Yield copies of `array` with wrong shapes, wrong types and out-of-range values."""
    yield from (array.ravel()[:-1], np.append(array, array), array.astype(np.float32))
    if array.dtype == bool or not array.size:
        yield np.logical_not(array)
        return
    if array.dtype.kind == "f":
        values = [np.nan, 0, -1]
    else:
        limits = np.iinfo(array.dtype)
        values = [0, limits.min or 1, limits.max, min(int(array.max()) + 1, limits.max)]
    for value in values:
        yield np.full_like(array, value)
        changed = array.copy()
        changed.flat[-1] = value
        yield changed
    if array.dtype == np.int64:  # Each field of a packed record.
        yield from (array + (step << shift) for shift in (0, 16, 32, 44) for step in (1, 999))
    yield array[..., ::-1].copy() if array.ndim else array


def test_uncorrupted_model_supports_all_operations(contents, uncompiled):
    assert run_operations(contents.header, contents)


@pytest.mark.parametrize("section", ["upos", "upos counts", "lemmas", "sentences"])
def test_corrupt_array_raises_or_works(contents, uncompiled, section):
    # Retraining is slow, and reads only the counts.
    operations = OPERATIONS[-2:] if section in ("upos counts", "sentences") else OPERATIONS[:-2]
    outcomes = set()
    for key, array in contents[section].items():
        for index, changed in enumerate([None, *iter_corrupt_arrays(array)]):
            arrays = {**contents[section], key: changed}
            arrays = {name: value for name, value in arrays.items() if value is not None}
            print(key, index)  # Identifies the case on failure.
            outcomes.add(run_operations(contents.header, {**contents, section: arrays}, operations))
    assert outcomes == {True, False}


@pytest.fixture(scope="module")
def rescored_contents(long_range_corpus):
    return tagger.train(long_range_corpus(0, sentence_count=250), tags="upos").model.contents


RESCORER_KEYS = """
    fields templates weights component_names.chars component_names.lengths properties.keys
    properties.coarse_keys properties.roles properties.component_bounds properties.components
    temperature min_uncertainty
"""
# The first sentence has an uncertain word, and the second has no verb.
UNCERTAIN_WORDS = [["She", "needs", "now", "here", "work", "."], ["rest"]]
RESCORER_OPERATIONS = [
    lambda model: model.predict(UNCERTAIN_WORDS),
    lambda model: repr(model.explain(UNCERTAIN_WORDS[0])),
]


def test_rescorer_stored_keys_are_unchanged(rescored_contents):
    assert set(rescored_contents["upos rescorer"]) == set(RESCORER_KEYS.split())


def test_rescorer_threshold_is_lower_in_trained_than_in_bundled_model(rescored_contents, en):
    for model, expected in ((Model.from_contents(rescored_contents), 0.05), (en.model, 0.125)):
        assert model.get_rescorer(model.stages[0]).min_uncertainty == expected


@pytest.mark.parametrize("key", RESCORER_KEYS.split())
def test_corrupt_rescorer_array_raises_or_works(rescored_contents, uncompiled, key):
    header, section = rescored_contents.header, rescored_contents["upos rescorer"]
    array = section[key]
    assert run_operations(header, rescored_contents, RESCORER_OPERATIONS)
    outcomes = set()
    variants = [np.array(0.0), np.array(np.nan), array[None]]
    if array.ndim:
        variants = [array[:0], array[:1], *iter_corrupt_arrays(array)]
    for index, changed in enumerate([None, *variants]):
        arrays = {**section, key: changed}
        arrays = {name: value for name, value in arrays.items() if value is not None}
        print(index)  # Identifies the case on failure.
        sections = {**rescored_contents, "upos rescorer": arrays}
        outcomes.add(run_operations(header, sections, RESCORER_OPERATIONS))
    assert False in outcomes


@pytest.mark.parametrize(
    ("key", "corrupt_array"),
    [
        ("fields", lambda array: array[:, :1].copy()),
        ("fields", lambda array: np.full_like(array, -1)),
        ("fields", lambda array: np.add(array, [ATTRIBUTE_COUNT, 0])),
        ("fields", lambda array: np.add(array, [0, ANCHOR_COUNT])),
        ("templates", lambda array: array[:, 1:].copy()),
        ("templates", lambda array: np.full_like(array, -1)),
        ("templates", lambda array: array + 10_000),
        ("templates", lambda array: np.tile(array, (10_000, 1))),
        ("weights", lambda array: array[:0]),
        ("weights", lambda array: array[:3]),
        ("properties.keys", lambda array: -array),
        ("properties.coarse_keys", lambda array: array[1:]),
        ("properties.roles", lambda array: array[1:]),
        ("properties.component_bounds", lambda array: array[1:]),
        ("properties.component_bounds", lambda array: array + 1),
        ("properties.component_bounds", lambda array: array - 1),
        ("properties.components", lambda array: array + 1),
        ("properties.components", lambda array: array - 1),
    ],
)
def test_corrupt_rescorer_names_file_and_field(rescored_contents, tmp_path, key, corrupt_array):
    section = rescored_contents["upos rescorer"]
    sections = {**rescored_contents, "upos rescorer": {**section, key: corrupt_array(section[key])}}
    write_archive(tmp_path / "my.tagger", rescored_contents.header, sections)
    message = rf"^invalid model file .*my\.tagger: upos rescorer/{key} "
    with pytest.raises(tagger.ModelError, match=message):
        tagger.load(tmp_path / "my.tagger").predict(UNCERTAIN_WORDS)
    with pytest.raises(tagger.ModelError, match=message):
        tagger.train(base=tmp_path / "my.tagger")
    assert tagger.load(tmp_path / "my.tagger", rescore=False).predict(UNCERTAIN_WORDS)


def test_rescorer_of_other_model_raises(contents, rescored_contents, uncompiled):
    other = {"upos rescorer": rescored_contents["upos rescorer"]}
    model = build_tagger(contents.header, {**contents, **other})
    with pytest.raises(tagger.ModelError, match=r"properties\.keys does not match upos/tags"):
        model.predict(WORDS)


def test_refine_counts_of_other_model_raises(contents, sample_tagger, uncompiled):
    other = {"upos counts": sample_tagger.model.contents["upos counts"]}
    model = build_tagger(contents.header, {**contents, **other})
    with pytest.raises(tagger.ModelError, match="upos counts/tags differs from upos/tags"):
        model.refine(WORDS)


def test_missing_section_raises(contents, uncompiled):
    outcomes = {
        name: run_operations(contents.header, {k: v for k, v in contents.items() if k != name})
        for name in contents
    }
    assert not any(outcomes[name] for name in ("upos", "upos counts", "lemmas", "text"))


def iter_corrupt_json(value):
    """Yield copies of `value` with one item, at any depth, replaced by one of another type."""
    yield from (other for other in (None, -1, "x", [], {}) if other != value)
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 1)):
            for inner in iter_corrupt_json(value[key]):
                changed = copy.copy(value)
                changed[key] = inner
                yield changed


def test_corrupt_header_value_raises_or_works(contents, uncompiled):
    outcomes = {run_operations(header, contents) for header in iter_corrupt_json(contents.header)}
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["lexicons", "combinations", "lemmas counts"])
def test_corrupt_json_section_raises_or_works(contents, uncompiled, name):
    value = json.loads(contents[name]["json"].tobytes())
    outcomes = {
        run_operations(contents.header, {**contents, name: {"json": encode_json(changed)}})
        for changed in iter_corrupt_json(value)
    }
    assert outcomes == {True, False}


def test_load_internal_error_propagates(sample_tagger, tmp_path, monkeypatch):
    sample_tagger.save(tmp_path / "my.tagger")
    monkeypatch.setattr(schema, "_check_emissions", lambda *_: [][0])
    with pytest.raises(IndexError, match="out of range"):
        tagger.load(tmp_path / "my.tagger").tag(["a"])


@pytest.mark.parametrize(
    ("section", "key", "message"),
    [
        ("upos", "emissions.keys", r"upos/emissions\.keys has \d+ items, expected \d+"),
        ("upos counts", "words.chars", r"upos counts/words\.chars has \d+ items, expected \d+"),
        ("lemmas", "values", r"lemmas/values has \d+ items, expected \d+"),
        ("combinations", "json", "combinations/json is not valid JSON"),
        ("text", "lists", "text/lists is not valid JSON"),
    ],
)
def test_lazy_part_corrupt_names_file_and_field(contents, tmp_path, section, key, message):
    arrays = {**contents[section], key: contents[section][key][:-1]}
    write_archive(tmp_path / "my.tagger", contents.header, {**contents, section: arrays})
    model = tagger.load(tmp_path / "my.tagger").with_card({"title": "new"})
    with pytest.raises(tagger.ModelError, match=rf"^invalid model file .*my\.tagger: {message}"):
        [operation(model) for operation in OPERATIONS]


COUNT_KEYS = """
    emissions.keys emissions.counts triples.keys triples.counts pairs.keys pairs.counts
"""
STORED_KEYS = {
    "upos": """
        tags.chars tags.lengths tag_shares states.class_starts states.tags class_words.chars
        class_words.lengths transitions.n_tags transitions.order transitions.has_end
        transitions.tag_pairs transitions.tag_bonuses transitions.state_links transitions.tag_links
        transitions.arrival_rows transitions.contexts transitions.context_rows
        transitions.state_bonuses transitions.state_rows emissions.keys emissions.sizes
        emissions.candidates emissions.profiles emissions.commonest_tags emissions.is_ambiguous
        emissions.weights.keys emissions.weights.sizes emissions.weights.cells
        emissions.weights.wordless emissions.variants emissions.reads_case
    """,
    "upos counts": "words.chars words.lengths tags.chars tags.lengths is_classic "
    + " ".join(f"tagged.{key} expected.{key}" for key in COUNT_KEYS.split()),
    "lemmas": """
        prefixes.chars prefixes.lengths cuts endings.chars endings.lengths keys values suffix_keys
        sizes rules shares
    """,
    "lemmas counts": "json",
    "combinations": "json",
    "lexicons": "json",
    "sentences": "keys",
}
SETTING_KEYS = """
    order smoothing add_k word_state_count backoff_weight class_backoff_weight guess_weight
    rare_count max_candidates candidate_ratio tags_per_candidate smallest_score beam temperature
    max_word_classes joint_tags added_weight rescore
"""


@pytest.mark.parametrize("section", STORED_KEYS)
def test_section_stored_keys_are_unchanged(contents, section):
    assert set(contents[section]) == set(STORED_KEYS[section].split())


def test_header_stored_keys_are_unchanged(contents):
    assert list(contents.header) == ["settings", "card", "stages", "lemma columns"]
    assert list(contents.header["settings"]) == SETTING_KEYS.split()
    (refinement,) = contents.header["card"]["refinements"]
    assert list(refinement) == ["sources", "classic", "kept", "rounds"]
    expected = ["column", "number", "log_likelihood", "accuracy", "changed"]
    assert list(refinement["rounds"][0]) == expected


@pytest.mark.parametrize("record_type", [tagger.Settings, Round, *schema.RECORD_FIELDS])
def test_schema_declares_every_field(record_type):
    if is_dataclass(record_type):
        expected = {field.name for field in fields(record_type)}
    else:
        expected = set(record_type._fields)
    declared = {tagger.Settings: schema.SETTING_FIELDS, Round: schema.ROUND_FIELDS}
    if record_type in declared:
        assert set(declared[record_type].values()) == expected
    else:
        assert {field for field, _ in schema.RECORD_FIELDS[record_type].values()} == expected
