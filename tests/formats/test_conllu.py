import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tagger.core.batch import Batch, Tagged, Tags
from tagger.core.columns import COLUMNS, ColumnSpec
from tagger.core.errors import InputError
from tagger.formats.conllu_writer import ConlluWriter
from tagger.formats.corpus import read_corpus
from tagger.formats.shared.metadata import NO_METADATA


def format_row(number, form, upos="_", xpos="_", misc="_"):
    return f"{number}\t{form}\tlemma\t{upos}\t{xpos}\tA=b\t0\troot\t_\t{misc}\n"


def build_treebank(we="PRON", ll="AUX", de="ADP", o="DET", number="NUM"):
    return (
        "# newdoc id = 1\n# text = We'll do40 000\n"
        + (
            format_row("1-2", "We'll")
            + format_row(1, "We", we)
            + format_row(2, "'ll", ll)
            + format_row("2.1", "go", "VERB")
        )
        + (
            format_row("3-4", "do", misc="SpaceAfter=No")
            + format_row(3, "de", de)
            + format_row(4, "o", o)
        )
        + (
            format_row(5, "40 000", number, misc="X=y")
            + "\n# newpar\n"
            + format_row(1, "_", o)
            + "\n"
        )
    )


def test_read_corpus_conllu_gives_words_spacing_and_structure(save_file):
    (tagged,) = read_corpus(save_file(build_treebank(de="_")))
    assert tagged.batch.words() == ["We", "'ll", "de", "o", "40 000", "_"]
    assert list(tagged.tags) == ["upos", "feats", "lemma"]
    assert (tagged.tags["feats"].names, tagged.tags["lemma"].names) == (("A=b",), ("lemma",))
    assert list(next(read_corpus(save_file(build_treebank()), columns=["upos"])).tags) == ["upos"]
    assert tagged.tags["upos"].strings("none") == ["PRON", "AUX", "none", "DET", "NUM", "DET"]
    text, starts, ends, continues = tagged.surface
    assert text == "We'll do40 000 _ "
    actual_forms = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    assert actual_forms == ["We", "'ll", "do", "do", "40 000", "_"]
    assert continues.tolist() == [False, True, False, True, False, False]
    assert (tagged.documents.tolist(), tagged.paragraphs.tolist()) == ([0], [0, 1])
    assert tagged.lines.tolist() == [4, 5, 8, 9, 10, 13]


def test_read_conllu_missing_blank_line_still_splits_sentences(read_as_slash):
    assert read_as_slash(format_row(1, "a", "X") + format_row(1, "b", "X")) == "a/X | b/X"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2\tbark\tVERB\n", "has 3"),
        (format_row(2, "bark").replace("\t", "  "), "tabs"),
        (format_row("two", "bark"), "ID 'two'"),
        (format_row(2, ""), "FORM"),
        (format_row("2-9", "bark") + format_row(2, "a"), "range 2-9"),
    ],
)
def test_read_conllu_malformed_line_raises_with_line_number(read_as_slash, line, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_as_slash(format_row(1, "Dogs", "NOUN") + line)


def test_rewrite_conllu_changes_only_tags(tag_source):
    expected = build_treebank("ADJ", "NOUN", "ADJ", "VERB", "NOUN")
    assert tag_source(build_treebank().rstrip(), "conllu", columns=["upos"]) == expected


def test_rewrite_conllu_blanks_unpredicted_pos_column(tag_source):
    assert (
        tag_source(format_row(1, "dog", "X", "Y"), "conllu", columns=["xpos"])
        == format_row(1, "dog", "_", "NN") + "\n"
    )


def test_rewrite_conllu_replaces_confidences_in_misc(tag_source):
    with_confidence = tag_source(build_treebank(), "conllu", confidence=True)
    assert "\tX=y|UposConfidence=0.500|XposConfidence=0.500\n" in with_confidence
    assert "\t_\tUposConfidence=1.000|XposConfidence=1.000\n" in with_confidence
    assert tag_source(with_confidence, "conllu", confidence=True) == with_confidence
    assert tag_source(with_confidence, "conllu") == tag_source(build_treebank(), "conllu")


def test_rewrite_real_treebanks_changes_only_tags(treebanks, tag_source):
    def remove_tags(text):
        return [(row[:3], row[5:]) for row in (line.split("\t") for line in text.split("\n"))]

    paths = sorted(treebanks.glob("*/test.conllu.gz"))
    assert paths
    for path in paths:
        assert remove_tags(tag_source(path)) == remove_tags(
            gzip.decompress(path.read_bytes()).decode()
        )


def test_conllu_writer_running_text_adds_comments_and_spacing(tag_source):
    rest = "\t_\t_\t_\t_\t"
    assert tag_source("Go\nnow!", to="conllu", columns=["upos"]) == (
        f"# newpar\n# sent_id = 1\n# text = Go now!\n1\tGo\t_\tADJ\t_{rest}_\n"
        f"2\tnow\t_\tNOUN\t_{rest}SpaceAfter=No\n3\t!\t_\tVERB\t_{rest}_\n\n"
    )


def test_conllu_writer_multiword_tokens_round_trip(tag_source, save_file):
    (before,) = read_corpus(save_file(build_treebank()))
    (after,) = read_corpus(save_file(tag_source(build_treebank(), "conllu", to="conllu-tree")))
    assert after.batch.words() == before.batch.words()
    assert [*map(list, after.surface)] == [*map(list, before.surface)]


def test_rewrite_conllu_keeps_unrequested_lemmas_and_features(tag_source):
    model, line = {"columns": ["upos", "xpos", "feats", "lemma"]}, format_row(1, "Go", "X", "Y")
    assert tag_source(line, "conllu", **model).startswith("1\tGo\tlemma\tADJ\tx_y]\tA=b\t")
    assert tag_source(line, "conllu", tags="lemma,feats", **model).startswith(
        "1\tGo\tgo\tX\tY\tF=g\t"
    )
    assert "\n1\tGo\tgo\tADJ\tx_y]\tF=g\t" in tag_source("Go", to="conllu", **model)


@pytest.mark.parametrize("name", ["a.cupt", "a.conllup", "a.tsv"])
def test_read_conllu_plus_uses_declared_fields(tag_source, save_file, read_as_slash, name):
    text = "# global.columns = ID UPOS FORM NE\n1-2\t_\tGo!\t*\n1\t{}\tGo\t*\n2\t{}\t!\tO\n\n"
    assert read_as_slash(text.format("X", "SYM"), name) == "Go/X !/SYM"
    assert tag_source(save_file(text.format("X", "X"), name)) == text.format("ADJ", "VERB")
    bare = save_file("# global.columns = FORM NE\n#\tO\n\n", name)
    assert tag_source(bare) == "# global.columns = FORM NE UPOS\n#\tO\tVERB\n\n"


def test_conllu_writer_merged_files_get_document_ids(tag_source, save_file):
    texts = {
        "a.txt": "Go",
        "b.conllu": "# newdoc\n" + format_row(1, "a"),
        "c.conllu": build_treebank(),
    }
    a, b, c = (save_file(text, name) for name, text in texts.items())
    names = re.findall("# (?:newdoc|file).*", tag_source([a, b, c], to="conllu"))
    assert names == [f"# newdoc id = {a}", f"# newdoc id = {b}", f"# file = {c}", "# newdoc id = 1"]


def test_conllu_writer_keeps_zero_width_spaces_in_forms(tag_source, read_pairs, save_file):
    text = "\u200bGo\u200bon \u200b now.\u200b"
    sentences = read_pairs(save_file(tag_source(text, to="conllu")))
    assert "".join(word for words in sentences for word, _ in words) == text.replace(" ", "")


def run_ud_tool(program, *arguments):
    command = [Path(sys.executable).with_name(program), *arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_conllu_writer_output_passes_ud_tools(tag_source, save_file):
    text = "They can't\twait,\xa0cafe\u0301\u2028(ok)\x1b[0m.\r\n\r\n"
    text += " # 雨 \u200b_ a\u200bb \x00“Go.”  Now"
    plain = save_file(
        tag_source(text, to="conllu", confidence=True, columns=["upos"]), "plain.conllu"
    )
    run_ud_tool("udvalidate", "--lang", "ud", "--level", "1", plain)
    tree = save_file(tag_source(text, to="conllu-tree"), "tree.conllu")
    run_ud_tool("udvalidate", "--lang", "ud", "--level", "2", tree)
    assert "100.00" in run_ud_tool("udeval", "-v", tree, tree)


@pytest.fixture
def add_column(monkeypatch):
    """Register a column named `label`, which the stub model predicts as it does XPOS."""

    def register_column(conllu_field):
        columns = COLUMNS | {"label": ColumnSpec(("label",), "DEP", conllu_field=conllu_field)}
        monkeypatch.setattr("tagger.formats.conllu_writer.COLUMNS", columns)
        monkeypatch.setattr("tagger.formats.conllu.COLUMNS", columns)

    return register_column


@pytest.mark.parametrize(
    ("conllu_field", "expected"),
    [("deprel", "root\t_\t_"), (None, "_\t_\tLabel=root")],
)
def test_writer_new_column_goes_to_declared_field_or_misc(add_column, conllu_field, expected):
    add_column(conllu_field)
    tagged = Tagged(Batch.from_sentences([["Go"]]), {"label": Tags.from_strings(["root"])})
    actual = ConlluWriter("conllu", "text").serialize_chunk(tagged, NO_METADATA).body.decode()
    assert f"\n1\tGo\t_\t_\t_\t_\t_\t{expected}\n" in actual


@pytest.mark.parametrize(
    ("text", "expected_suffix"),
    [
        (format_row(1, "a"), "\t_\tLabel=A/B\n\n"),
        (format_row(1, "a", misc="Label=old|X=y"), "\t_\tX=y|Label=A/B\n\n"),
        ("# global.columns = FORM\na\n", "= FORM MISC\na\tLabel=A/B\n\n"),
        ("# global.columns = FORM LABEL\na\told\n", "= FORM LABEL\na\tA/B\n\n"),
    ],
)
def test_rewrite_column_without_field_is_not_dropped(add_column, tag_source, text, expected_suffix):
    add_column(None)
    assert tag_source(text, "conllu-plus" if "global" in text else "conllu", tags="label").endswith(
        expected_suffix
    )


PLUS = "# global.columns = ID FORM UPOS NE\n# note = a\n1\tGo\tX\tB|C\n2\t!\tX\t_\n\n"
NUMBERLESS_PLUS = "# global.columns = FORM NE\nGo\tO\n#\tO\n\n"


@pytest.mark.parametrize(
    ("input_names", "output_name"),
    [
        (["a.txt"], "out.conllup"),
        (["plus.conllup"], "out.conllu"),
        (["numberless.cupt"], "out.conllu"),
        (["a.txt", "plus.conllup", "ten.conllu"], "out.conllu"),
        (["plus.conllup", "a.txt", "ten.conllu", "numberless.cupt"], "out.conllup"),
    ],
)
def test_output_is_valid_for_its_extension(
    make_file_tagger, save_file, tmp_path, input_names, output_name
):
    contents = {
        "a.txt": "Go on.",
        "plus.conllup": PLUS,
        "numberless.cupt": NUMBERLESS_PLUS,
        "ten.conllu": format_row(1, "a") + "\n",
    }
    path = tmp_path / output_name
    make_file_tagger(columns=["upos"]).to_file(
        [save_file(contents[name], name) for name in input_names], path
    )
    run_ud_tool("udvalidate", "--lang", "ud", "--level", "1", path)
    output = path.read_text()
    is_plus = output_name == "out.conllup"
    assert output.count("global.columns") == output.startswith("# global.columns = ID") == is_plus
    assert ("\tne=B\\pC\n" in output) == ("plus.conllup" in input_names)


def test_merged_plus_files_with_same_fields_keep_them(tag_source, save_file):
    output = tag_source([save_file(PLUS, "a.cupt"), save_file(PLUS, "b.cupt")], columns=["upos"])
    assert (output.count("global.columns"), output.count("1\tGo\tADJ\tB|C\n")) == (1, 2)


def test_tokens_with_irregular_whitespace_pass_validation(tag_source, save_file):
    record = json.dumps({"tokens": ["a  b", "c\xa0", "\u2003d", "e \xa0f", "\xa0", "40\xa0000"]})
    output = tag_source(record, "jsonl", to="conllu", columns=["upos", "lemma"])
    run_ud_tool("udvalidate", "--lang", "ud", "--level", "1", save_file(output, "spaces.conllu"))
    assert "\t40\xa0000\t" in output
