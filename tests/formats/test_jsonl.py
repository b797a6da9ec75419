import json

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from tagger.core.errors import InputError, UsageError


def test_read_jsonl_alternative_keys_are_accepted(read_as_slash):
    assert (
        read_as_slash('{"words": ["a", "b"], "pos": ["X", null]}\n\n{"words": [], "pos": []}')
        == "a/X b/_"
    )
    assert read_as_slash('{"w": ["a"], "t": ["X"]}', word_column="w", tag_column="t") == "a/X"
    assert (
        read_as_slash('{"tokens": ["a"], "upos": ["X"], "xpos": ["FW"]}', column="xpos") == "a/FW"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"tokens": ["a"], "tags": ["X"]', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('["a"]', "not a JSON object"),
        ('{"body": "a"}', "--word-column"),
        ('{"tokens": [1], "tags": ["X"]}', "list of strings"),
        ('{"tokens": ["a"], "tags": [7]}', "tag names: .*feature.names"),
        ('{"tokens": ["a"], "tags": []}', "1 tokens but 0"),
        ('{"tokens": ["a"]}', 'no "tags"'),
        ('{"text": "a"}', "running text"),
        ('{"tokens": ["a"], "tags": ["X"], "sentence_starts": [4]}', "sentence_starts"),
    ],
    ids=lambda value: value[:30],
)
def test_read_jsonl_malformed_record_raises(read_as_slash, line, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_as_slash('{"tokens": ["a"], "tags": ["X"]}\n' + line)


def test_rewrite_jsonl_keeps_other_members_verbatim(tag_source):
    user_members = '"n":1.10, "big": 1e999, "x": {"tags": "\\u00e9"}, "tokens":["a",""]'
    expected = "{" + user_members + ', "tags": ["VERB", "NOUN"]}\n'
    assert tag_source("{" + user_members + "}", "jsonl") == expected
    assert (
        tag_source(
            '{ "tags" : ["X", "ADJ"], "upos_confidence": [1], ' + user_members + " } ", "jsonl"
        )
        == expected
    )


def test_rewrite_jsonl_texts_get_tokens_and_offsets(tag_source, read_as_slash):
    texts = [' Rain fell.\n\n"Go" 😀', "", None, "We\u2028left"]
    lines = [json.dumps({"text": text, "confidence": "high"}) for text in texts]
    lines.insert(2, '{"tokens": ["a"]}')
    output = tag_source("\n".join(lines), "jsonl")
    first, empty, tokens, null, last = map(json.loads, output.splitlines())
    for record in (first, last):
        assert [record["text"][start:end] for start, end in record["offsets"]] == record["tokens"]
    assert (first["sentence_starts"], first["confidence"]) == ([0, 3], "high")
    assert empty["tags"] == null["tokens"] == []
    assert tokens == {"tokens": ["a"], "tags": ["VERB"]}
    assert read_as_slash(output).count("|") == 3
    assert [*map(json.loads, tag_source(output, "jsonl").splitlines())] == [
        first,
        empty,
        tokens,
        null,
        last,
    ]


def test_rewrite_jsonl_keeps_user_field_with_same_name(tag_source):
    record = '{"text": "Go", "tags": ["travel"]}'
    assert json.loads(tag_source(record, "jsonl"))["tags"] == ["travel"]
    output = json.loads(tag_source('{"text": "Go", "lemma": 7}', "jsonl", tags="lemma"))
    assert (output["lemma"], output["tagger_lemma"]) == (7, ["go"])
    with pytest.raises(UsageError, match="another use"):
        tag_source(record, "jsonl", read_options={"tag_column": "text"})
    output = json.loads(tag_source(record, "jsonl", read_options={"tag_column": "pos"}))
    assert (output["tags"], output["pos"]) == (["travel"], ["ADJ"])


def test_jsonl_writer_running_text_adds_text_and_offsets(tag_source):
    assert json.loads(
        tag_source('Rain fell. Say "no"', to="jsonl", confidence=True).splitlines()[1]
    ) == {
        "tokens": ["Say", '"', "no", '"'],
        "tags": ["NOUN", "VERB", "ADJ", "VERB"],
        "confidence": [0.5, 0.75, 1.0, 0.75],
        "text": 'Say "no"',
        "offsets": [[0, 3], [4, 5], [5, 7], [7, 8]],
    }


@pytest.mark.parametrize("labels", [["B-PER", "O"], [3, 0]])
def test_rewrite_jsonl_with_other_labels_adds_upos_key(tag_source, read_as_slash, labels):
    output = tag_source(json.dumps({"tokens": ["Ann", "is"], "tags": labels}), "jsonl")
    assert json.loads(output) == {"tokens": ["Ann", "is"], "tags": labels, "upos": ["NOUN", "ADJ"]}
    assert read_as_slash(output) == "Ann/NOUN is/ADJ"
    assert tag_source(output, "jsonl") == output


def test_jsonl_writer_several_columns_use_column_names(tag_source, read_pairs, save_file):
    output = tag_source("Go", "tokens", True, to="jsonl", tags="upos,lemma")
    expected = {"tokens": ["Go"], "upos": ["ADJ"], "lemma": ["go"], "upos_confidence": [1]}
    assert json.loads(output) == expected
    assert read_pairs(save_file(output), "lemma") == [[("Go", "go")]]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"confidence": 0.93}, {"upos_confidence": [1]}),
        ({"confidence": [0.93]}, {"upos_confidence": [1]}),
        ({"words": 2}, {"tokens": ["Go"]}),
        ({"words": "many"}, {"tokens": ["Go"]}),
        ({"tokens": 57}, {"tagger_tokens": ["Go"]}),
        ({"tokens": [101, 7]}, {"tagger_tokens": ["Go"]}),
        ({"offsets": [3]}, {"tagger_offsets": [[0, 2]]}),
        ({"tags": 0}, {"upos": ["ADJ"]}),
    ],
)
def test_tag_text_record_keeps_user_fields(tag_source, read_as_slash, fields, expected):
    output = tag_source(json.dumps({"text": "Go"} | fields), "jsonl", confidence=True)
    assert json.loads(output).items() >= (fields | expected).items()
    assert read_as_slash(output) == "Go/ADJ"


def test_tag_column_option_replaces_named_field(tag_source):
    output = tag_source(
        '{"tokens": ["a"], "pos": 0.75}', "jsonl", read_options={"tag_column": "pos"}
    )
    assert json.loads(output)["pos"] == ["VERB"]


def test_late_record_with_other_tags_raises(tag_source, save_file, set_chunk_size):
    set_chunk_size(30)
    path = save_file('{"tokens": ["a"]}\n' * 50 + '{"tokens": ["a"], "tags": ["O"]}\n', "a.jsonl")
    with pytest.raises(InputError, match=r'line 51: the field "tags" .* --tag-column'):
        tag_source(path)


KEYS = st.sampled_from(["tokens", "words", "text", "tags", "pos", "confidence", "offsets", "id"])
VALUES = st.sampled_from([None, [], "", "Go on", ["a"], ["X"], ["O", "O"], 2, [0.5], {"a": 1}])


@given(record=st.dictionaries(KEYS, VALUES, min_size=1), confidence=st.booleans())
@example(record={"tokens": None}, confidence=False)
@settings(max_examples=300)
def test_tag_any_record_gives_valid_json_without_losing_data(tag_source, record, confidence):
    try:
        output = tag_source(json.dumps(record), "jsonl", confidence)
    except InputError:
        assume(False)
    actual = json.loads(output)
    for key, value in record.items():
        if value not in (None, []) and (key, value) != ("tags", ["X"]):
            assert actual[key] == value
