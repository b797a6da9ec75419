"""Format detection for inputs whose extension selects no format."""

import pytest

from tagger.core.errors import InputError


@pytest.mark.parametrize("name", ["english.conllu", "english.jsonl"])
def test_unambiguous_format_in_txt_file_is_read_as_that_format(
    tag_source, save_file, samples, name
):
    assert tag_source(save_file((samples / name).read_text(), f"{name}.txt")) == tag_source(
        samples / name
    )


@pytest.mark.parametrize(
    ("text", "expected_format"),
    [
        ("Owls\tNNS\towl\nhunt\tVBP\thunt\n", "columns"),
        ("Owls\tNNS\n", "columns"),
        ("Owls\tNN2\nhunt\tVV0\n", "columns"),
        ("Owls NNS B-NP\nhunt VBP B-VP\n. . O\n", "columns"),
        ("id\ttext\n1\tGreat food\n", "columns"),
        ("id,review\n1,Great food\n", "csv"),
        ("Owls;NOUN\nhunt;VERB\n", "csv"),
        ("<text>\n<s>\nOwls\nhunt\n</s>\n", "vertical"),
        ("The/at owls/nns hunt/vb ./.\n", "slash"),
    ],
)
def test_table_or_corpus_in_txt_file_raises_and_names_option(
    tag_source, save_file, text, expected_format
):
    path = save_file(text, "input.txt")
    with pytest.raises(InputError, match=f"--from {expected_format} or, .* --from text"):
        tag_source(path)
    assert tag_source(path, "text")


@pytest.mark.parametrize("text", ['{\n "text": "Go"\n}', '[{"text": "Go"}]', '["Go", "on"]'])
def test_json_document_raises_and_names_option(tag_source, save_file, text):
    with pytest.raises(InputError, match=r"line 1: .*--from text"):
        tag_source(save_file(text, "input.json"))


@pytest.mark.parametrize(
    "text",
    [
        "GO HOME",
        "Room 101\nRoom 102\n",
        "Hello, world\nGoodbye, everyone\n",
        "Dogs\tbark.",
        "\tIt rained.\n\tWe left.\n",
        "1 cup of sugar and then 2 eggs well beaten",
        "1/2 3/4 7/8",
        "and/or",
        "# Notes\n\nIt rained.",
        "{a} is a set",
        "<p>It rained.</p>",
    ],
)
def test_prose_is_tagged_as_running_text(tag_source, save_file, text):
    path = save_file(text, "input.txt")
    assert tag_source(path) == tag_source(path, "text")


def test_csv_in_tsv_file_raises_and_names_option(tag_source, save_file):
    with pytest.raises(InputError, match="--from csv"):
        tag_source(save_file("Owls;NOUN\nhunt;VERB\n", "input.tsv"))
