"""Converting an input keeps its ids and other fields."""

import io
import json
import sys
import tracemalloc
from xml.etree import ElementTree

import pandas as pd
import pytest

from tagger.core.errors import InputError
from tagger.formats.shared import string_columns

BLANKS = "\t_" * 8
# Each has the sentence "Go on", and a field `key` whose value is "k 1" for the first word.
INPUTS = {
    "texts.jsonl": ('{"key": "k 1", "text": "Go on"}', {}),
    "tokens.jsonl": ('{"key": "k 1", "tokens": ["Go", "on"]}', {}),
    "lists.jsonl": ('{"key": ["k 1", "k2"], "tokens": ["Go", "on"]}', {}),
    "texts.csv": ("key,review\nk 1,Go on\n", {"text_column": "review"}),
    "texts.tsv": ("key\treview\nk 1\tGo on\n", {"text_column": "review"}),
    "words.csv": ("word,key\nGo,k 1\non,k2\n", {}),
    "words.tsv": ("word\tkey\nGo\tk 1\non\tk2\n", {}),
    "comments.tsv": ("# key = k 1\nGo\tX\non\tX\n", {}),
    "comments.conllu": (f"# key = k 1\n1\tGo{BLANKS}\n2\ton{BLANKS}\n", {}),
    "plus.conllup": ("# global.columns = ID FORM KEY\n1\tGo\tk 1\n2\ton\tk2\n", {}),
}


@pytest.fixture(params=INPUTS)
def convert_input(request, tag_source, save_file):
    text, options = INPUTS[request.param]
    return lambda to: tag_source(save_file(text, request.param), to=to, read_options=options)


def test_csv_output_keeps_fields(convert_input):
    frame = pd.read_csv(io.StringIO(convert_input("csv")))
    assert (frame["word"].tolist(), frame["key"][0]) == (["Go", "on"], "k 1")


def test_columns_output_keeps_fields(convert_input):
    output = convert_input("columns")
    if not output.startswith("# key = k 1\n"):
        assert pd.read_csv(io.StringIO(output), sep="\t")["key"][0] == "k 1"


def test_jsonl_output_keeps_fields(convert_input):
    record = json.loads(convert_input("jsonl"))
    assert record["tokens"] == ["Go", "on"]
    assert record["key"] in ("k 1", ["k 1", "k2"])


def test_conllu_output_keeps_fields(convert_input):
    output = convert_input("conllu")
    assert "# key = k 1\n" in output or "\tkey=k 1\n" in output


def test_vertical_output_keeps_fields(convert_input):
    output = convert_input("vertical")
    ElementTree.fromstring(output)
    assert ' key="k 1"' in output or "\tk 1\n" in output


@pytest.mark.parametrize("to", ["csv", "columns", "jsonl", "conllu", "vertical"])
def test_output_with_fields_is_read_back(convert_input, read_as_slash, to):
    assert read_as_slash(convert_input(to), column="upos") == "Go/ADJ on/ADJ"


def test_vertical_attributes_become_fields(tag_source, save_file):
    path = save_file('<text id="a" year="1&amp;2">\n<s n=7>\nGo\tX\n</s>\n</text>\n', "a.vrt")
    record = json.loads(tag_source(path, to="jsonl"))
    assert (record["text_id"], record["text_year"], record["s_n"]) == ("a", "1&2", "7")


def test_field_with_output_name_is_prefixed(tag_source):
    record = json.dumps({"text": "Go", "word": "w", "upos": "u", "sent_id": "s", "id": "i"})
    header = tag_source(record, "jsonl", to="csv").splitlines()[0]
    assert header == "sentence,word,upos,xpos,input_word,input_upos,sent_id,id"
    assert "# sent_id = 1\n" in tag_source(record, "jsonl", to="conllu")
    assert "# input_sent_id = s\n" in tag_source(record, "jsonl", to="conllu")
    assert ' input_id="i"' in tag_source(record, "jsonl", to="vertical")


def test_jsonl_output_has_a_record_for_each_row_of_texts(tag_source):
    output = tag_source(
        "id,review\n1,Go. On\n2,\n", to="jsonl", read_options={"text_column": "review"}
    )
    first, second = map(json.loads, output.splitlines())
    assert (first["id"], first["text"], first["sentence_starts"]) == ("1", "Go. On", [0, 2])
    assert (second["id"], second["tokens"]) == ("2", [])


LATE_FIELD = '{"text": "Go"}\n' * 40 + '{"text": "On", "stars": 5}\n'


def test_late_field_in_file_gets_a_column(tag_source, save_file, set_chunk_size):
    set_chunk_size(50)
    output = tag_source([save_file("Go", "a.txt"), save_file(LATE_FIELD, "a.jsonl")], to="csv")
    assert pd.read_csv(io.StringIO(output))["stars"].fillna(0).tolist() == [0] * 41 + [5]


def test_late_field_in_standard_input_raises(make_file_tagger, set_chunk_size, monkeypatch):
    set_chunk_size(50)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LATE_FIELD.encode())))
    with pytest.raises(InputError, match="the field 'stars' is not in the first records"):
        make_file_tagger("jsonl", to="csv").to_stream(["-"], io.BytesIO())


class ByteCounter:
    size = 0

    def write(self, data):
        self.size += len(data)

    def flush(self):
        pass


@pytest.mark.parametrize("name", ["wide.csv", "wide.jsonl"])
def test_large_field_repeated_for_many_tokens_uses_bounded_memory(
    make_file_tagger, save_file, monkeypatch, name
):
    monkeypatch.setattr(string_columns, "_BLOCK_CHARS", 100_000)
    note, text = "n" * 20_000, "go " * 2000
    content = f"note,text\n{note},{text}\n"
    if name == "wide.jsonl":
        content = json.dumps({"note": note, "text": text})
    file_tagger, output = (
        make_file_tagger(to="csv", read_options={"text_column": "text"}),
        ByteCounter(),
    )
    file_tagger.to_stream([save_file(content, name)], ByteCounter())  # Compiles the kernels.
    tracemalloc.start()
    try:
        file_tagger.to_stream([save_file(content, name)], output)
        peak_size = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert output.size > 40_000_000 > 4 * peak_size


@pytest.mark.parametrize(("delimiter", "name"), [(",", "a.csv"), ("\t", "a.tsv")])
def test_trailing_delimiters_add_no_field(tag_source, save_file, delimiter, name):
    path = save_file("word|freq||\nGo|3||\n".replace("|", delimiter), name)
    assert json.loads(tag_source(path, to="jsonl")) == {
        "tokens": ["Go"],
        "tags": ["ADJ"],
        "freq": ["3"],
    }
