import pytest

from tagger.core.errors import InputError
from tagger.formats.corpus import read_corpus
from tagger.io import streams

EXPECTED_SENTENCES = "Dogs/NNS bark/VBP | Go/VB on/RP"
TABLES = {
    "spaces": "Dogs NNS\nbark   VBP \n\n\n\nGo VB\non RP",
    "CoNLL-2000": "Dogs NNS B-NP\nbark VBP B-VP\n\nGo VB B-VP\non RP O\n",
    "CoNLL-2003": "-DOCSTART- -X- O\n\nDogs NNS O\nbark VBP O\n\nGo VB O\non RP O\n",
    "vertical": '<text id="a">\n<s>\nDogs\tNNS\n<g/>\nbark\tVBP\n</s>\n<s n="2">\nGo\tVB\non\tRP\n',
    "header": "Token\tPOS\nDogs\tNNS\nbark\tVBP\n\nGo\tVB\non\tRP\n",
    "title": "My corpus\n\ntag\tword\nNNS\tDogs\nVBP\tbark\n\t\nVB\tGo\nRP\ton\n",
    "joined files": "word\ttag\nDogs\tNNS\nbark\tVBP\nword\ttag\nGo\tVB\non\tRP\n",
    "padded": "Dogs \t NNS\t\nbark\tVBP \t\n\t\t\nGo\tVB\t\non\tRP\t\n",
    "quoted": '"Dogs"\t"NNS"\n"bark"\t"VBP"\n\n"Go"\t"VB"\n"on"\t"RP"\n',
    "spaCy's": "text\tlemma\tpos\nDogs\tdog\tNNS\nbark\tbark\tVBP\n\nGo\tgo\tVB\non\ton\tRP\n",
    "sentence ids": "sent_id\tword\tpos\na\tDogs\tNNS\na\tbark\tVBP\nb\tGo\tVB\nb\ton\tRP\n",
    "csv": "Sentence #,Word,POS,Tag\nSent 1,Dogs,NNS,O\n,bark,VBP,O\n,,,\n2,Go,VB,O\n,on,RP,O\n",
    "csv, titled": 'sep=;\nMy "corpus";;\n;;\nWORD; Tag;\n"Dogs"; NNS;\nbark;VBP\n;;\nGo;VB\non;RP',
    "csv, bare": "Dogs,NNS\nbark,VBP\n\nGo,VB\non,RP\n",
    "csv with notes": 'word,pos,note\nDogs,NNS,"two\nlines"\nbark,VBP,\n\nGo,VB,\non,RP,\n',
    "csv, documents": "doc,sentence,word,tag\na,1,Dogs,NNS\na,1,bark,VBP\nb,1,Go,VB\nb,1,on,RP\n",
}


@pytest.mark.parametrize("size", [5, 1000])
@pytest.mark.parametrize("name", TABLES)
def test_read_table_common_layouts_finds_words_and_tags(read_as_slash, set_chunk_size, name, size):
    set_chunk_size(size)
    assert read_as_slash(TABLES[name]) == EXPECTED_SENTENCES


@pytest.mark.parametrize("size", [5, 1000])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Dogs B-X NNS\nbark O VBP\n\nGo O VB\non O RP\n", {"tag": 3}),
        ("Dogs\tdog\tNNS\nbark\tbark\tVBP\n\nGo\tgo\tVB\non\ton\tRP\n", {"tag": 3}),
        ("# sent_id = 1\n1\tDogs\tNNS\n2\tbark\tVBP\n1\tGo\tVB\n2\ton\tRP\n", {"word": 2}),
        ("1\t1\tDogs\tNNS\n1\t2\tbark\tVBP\n2\t1\tGo\tVB\n2\t2\ton\tRP\n", {"word": 3}),
        ("1,Dogs,NNS\n,bark,VBP\n2,Go,VB\n,on,RP\n", {"word": 2, "sentence": 1}),
        (",id,word,tag\n0,7,Dogs,NNS\n1,7,bark,VBP\n2,8,Go,VB\n3,8,on,RP\n", {"sentence": "id"}),
        ("NNS\tDogs\nVBP\tbark\n\nVB\tGo\nRP\ton\n", {"word": 2, "tag": 1}),
        (  # CoNLL-2009 has a column for each predicate of a sentence.
            "1\tDogs\t_\tNNS\tA0\n2\tbark\t_\tVBP\t_\n\n1\tGo\t_\tVB\n2\ton\t_\tRP\n",
            {"word": 2, "tag": 4},
        ),
    ],
)
def test_read_table_non_default_layout_raises_and_names_option(
    read_as_slash, set_chunk_size, size, text, options
):
    set_chunk_size(size)
    with pytest.raises(InputError, match=f"--{next(iter(options))}-column"):
        read_as_slash(text)
    assert (
        read_as_slash(text, **{f"{role}_column": column for role, column in options.items()})
        == EXPECTED_SENTENCES
    )


@pytest.mark.parametrize("separator", "\t ")
def test_read_table_markup_like_words_are_tokens(read_as_slash, separator):
    words = ["#", "#monday", "<b>", '"', "_", "1", "a/b", "word"]
    assert read_as_slash("".join(f"{w}{separator}SYM\n" for w in words)) == " ".join(
        f"{w}/SYM" for w in words
    )


@pytest.mark.parametrize("delimiter", ",;\t")
def test_read_table_null_and_quoted_words_are_literal(read_as_slash, delimiter):
    rows = ["Sentence #|Word|POS", "1|null|JJ", "|NA|NN", '|","|","', '|""""|``', "|40 000|CD"]
    assert (
        read_as_slash("\n".join(rows).replace("|", delimiter)) == 'null/JJ NA/NN ,/, "/`` 40 000/CD'
    )


def test_read_table_nested_quotes_are_unquoted_once(read_as_slash):
    assert read_as_slash('word,tag\n"""""",X\n"""a""",X\n') == '""/X "a"/X'
    assert read_as_slash('word\ttag\n""\tX\n"\tX\n') == '""/X "/X'


def test_read_table_numeric_words_are_not_ids(read_as_slash):
    assert read_as_slash("1\tNUM\n2\tNUM\n") == "1/NUM 2/NUM"
    assert read_as_slash("1\tCD\t0.500\n1\tCD\t0.500\n") == "1/CD 1/CD"


def test_read_table_column_options_select_columns(read_as_slash):
    assert read_as_slash("NN dog B-NP\nVB go O\n", word_column=2, tag_column="1") == "dog/NN go/VB"
    assert (
        read_as_slash("Ord,Klasse\nhund,NN\n", word_column="ord", tag_column="Klasse") == "hund/NN"
    )
    assert read_as_slash("c1,c2\nNN,hund\n", word_column="c2", tag_column="c1") == "hund/NN"
    with pytest.raises(InputError, match="--tag-column names 'kind', but there is only 'word'"):
        read_as_slash("word\tpos\ndog\tNN\n", tag_column="kind")


def test_read_table_tag_column_option_allows_ragged_rows(read_as_slash):
    assert read_as_slash("a\tX\nb\tY\tcheck\nc\tX\n", tag_column=2) == "a/X b/Y c/X"


def test_read_table_upos_and_xpos_headers_give_both_columns(save_file, read_pairs):
    path = save_file("form\txpos\tupos\ndog\tNN\tNOUN\n")
    assert (read_pairs(path, "upos"), read_pairs(path, "xpos")) == (
        [[("dog", "NOUN")]],
        [[("dog", "NN")]],
    )


def test_read_table_without_breaks_splits_at_full_stops(save_file, read_pairs):
    assert read_pairs(save_file("Go\tVB\n.\tSENT\n" * 150)) == [[("Go", "VB"), (".", "SENT")]] * 150


def test_read_table_markup_gives_documents_and_paragraphs(save_file):
    first, last = read_corpus(save_file("<doc>\na\tX\n<p>\nb\tX\n\n-DOCSTART-\tX\n\nc\tX\n"))
    assert (first.documents.tolist(), first.paragraphs.tolist()) == ([0], [0, 1])
    assert last.documents.tolist() == [0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tX\nb\tX\nc\n", "line 3: 'c' has no tag in column 2"),
        ("a\tX\nb\tX\nNew\tYork\tPROPN\n", "line 3: .* extra tab"),
        ("a\tX\nb\t\t\tX\nc\tX\n", "line 2: .* extra tab"),
        ("a\tX\n\tX\n", "line 2: .* has no word"),
        ("a X\nb X\nc X\n40 000 NUM\n", "line 4: .* need tabs"),
        ("".join(f"NN\tword{n}\n" for n in range(30)), "--word-column"),
        ("word,tag\na,X\n,,PUNCT\n", "line 3: .* more than 2 cells"),
        ('word,tag\na,X\n",PUNCT\nb,X\n",PUNCT\n', "line 3: .* not valid CSV"),
        ('word,tag,note\na,X,"one\ntwo"\n,X,\n', "line 4: .* has no word"),
        ("id,text\n1,The boat was very late\n", "untagged"),
        ("word,lemma\ndogs,dog\n", "no column of tags"),
    ],
)
def test_read_table_malformed_input_raises(read_as_slash, text, message):
    with pytest.raises(InputError, match=message):
        read_as_slash(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<s>\ndog\n40 000\na\n</s>\n", "<s>\ndog\tNOUN\n40 000\tNOUN\na\tVERB\n</s>\n"),
        ("dog  X  B-NP\n\n\na X O\n", "dog  NOUN  B-NP\n\n\na VERB O\n"),
        ("dog\tX\tO\na\nbe\t\tO\n", "dog\tNOUN\tO\na\tVERB\nbe\tADJ\tO\n"),
        ("Dog\tdog\na\ta\n", "Dog\tdog\tNOUN\na\ta\tVERB\n"),
        ("Oslo B-LOC\nis O\n", "Oslo B-LOC VERB\nis O ADJ\n"),
        ("Dog\tdog\tX\n", "Dog\tdog\tNOUN\n"),
        (
            "a\tone\nbe\tto be\ndog\tpet\nx\ty\n",
            "a\tone\tVERB\nbe\tto be\tADJ\ndog\tpet\tNOUN\nx\ty\tVERB\n",
        ),
        ("dog\t120\n", "dog\t120\tNOUN\n"),
        ("dog\tpositive\na\t***\n", "dog\tpositive\tNOUN\na\t***\tVERB\n"),
        ("Ann\tI-PER\nis\tO\n", "Ann\tI-PER\tNOUN\nis\tO\tADJ\n"),
        ("word\tlabel\ndog\tgood\n", "word\tlabel\tpos\ndog\tgood\tNOUN\n"),
        ("word\tpos\ndog\t17\n", "word\tpos\tupos\ndog\t17\tNOUN\n"),
        ("word\tpos\ndog\tSubst\n", "word\tpos\tupos\ndog\tSubst\tNOUN\n"),
        ("word\tpos\tneg\ngood\t0.75\t0.0\n", "word\tpos\tneg\tupos\ngood\t0.75\t0.0\tVERB\n"),
        ("word\tPOS\ndog\t\n", "word\tPOS\ndog\tNOUN\n"),
        ("word\tUPOS\ndog\tSubst\n", "word\tUPOS\ndog\tNOUN\n"),
        ("The\tAT\tthe\ndog\tNN1\tdog\n", "The\tAT\tthe\tNOUN\ndog\tNN1\tdog\tNOUN\n"),
        ("word\txpos\ndog\tNN\n", "word\txpos\tupos\ndog\tNN\tNOUN\n"),
        ("a\n<br>\n<p>\n", "a\tVERB\n<br>\tVERB\n<p>\tNOUN\n"),
        ("<s>\n&lt;\n<br>\n", "<s>\n&lt;\tVERB\n<br>\n"),
        ("word\tner\ndog\tO\n", "word\tner\tpos\ndog\tO\tNOUN\n"),
        ("form\txpos\tupos\ndog\tY\tX\n", "form\txpos\tupos\ndog\tY\tNOUN\n"),
        ("word\ttag\tconfidence\ndog\tX\t0.123\n", "word\ttag\tconfidence\ndog\tNOUN\t0.123\n"),
        ("word\tupos\tupos_confidence\na\tX\t0.123\n", "word\tupos\tupos_confidence\na\tVERB\t_\n"),
    ],
)
def test_rewrite_table_changes_only_tags(tag_source, text, expected):
    assert tag_source(text, "columns", columns=["upos"]) == expected


def test_rewrite_table_appends_new_columns(tag_source):
    text = "word\tpos\ndog\tX\n"
    assert tag_source(text, "columns", True) == "word\tpos\tconfidence\ndog\tNOUN\t0.500\n"
    assert (
        tag_source(text, "columns", read_options={"tag_column": 10**9})
        == "word\tpos\tupos\ndog\tX\tNOUN\n"
    )
    with pytest.raises(InputError, match=r"line 3: .* more columns"):
        tag_source("a\nb\nc\tkeep me\n", "columns")


@pytest.mark.parametrize("size", [5, 1000])
@pytest.mark.parametrize("delimiter", "\t,")
@pytest.mark.parametrize(
    ("title_rows", "line"),
    [
        ("My corpus|\n|", 1),
        ("\nMy corpus\nSecond draft|", 2),
        ("Ord|Klasse", 1),
        ("Text|Annotation\nWord|POS", 1),
        ("Word|POS\n(as written)|(Penn)", 2),
        ("Word|POS\nFORM|XPOS", 2),
    ],
)
def test_read_table_title_or_second_header_raises(
    read_as_slash, set_chunk_size, size, delimiter, title_rows, line
):
    set_chunk_size(size)
    text = f"{title_rows}\n" + "Dogs|NNS\nbark|VBP\n\n" * 10
    with pytest.raises(InputError, match=f"line {line}: .* looks like a title or a header"):
        read_as_slash(text.replace("|", delimiter))


def test_read_table_untagged_first_word_is_accepted(read_as_slash):
    assert read_as_slash("a\t_\nb\tX\nc\tX\nd\tX\n") == "a/_ b/X c/X d/X"
    assert read_as_slash("a\t\nb\tX\nc\t\nd\tX\n") == "a/_ b/X c/_ d/X"


@pytest.mark.parametrize("text", ["NOUN\tdog\nVERB\tgo\n", "DET\tThe\n", "1\tdog\n2\ta\n"])
def test_tag_table_first_column_not_words_raises(tag_source, text):
    with pytest.raises(InputError, match="--word-column"):
        tag_source(text, "columns")


def test_tag_table_late_non_tag_value_raises(tag_source, save_file, set_chunk_size):
    set_chunk_size(100)
    path = save_file("dog\tX\n\n" * 100 + "a\tkeep\n", "a.tsv")
    with pytest.raises(InputError, match=r"line 201: 'keep' .* --tag-column 2 .* or 3"):
        tag_source(path)
    assert tag_source(path, read_options={"tag_column": 2}).endswith("a\tVERB\n")


def test_columns_writer_several_columns_round_trip_with_header(tag_source, save_file):
    model = {"columns": ["upos", "xpos", "feats", "lemma"], "tags": "upos,feats,lemma"}
    output = tag_source("A Go", "tokens", **model)
    assert output == "word\tupos\tfeats\tlemma\nA\tVERB\tA=b|C=d,e\ta\nGo\tADJ\tF=g\tgo\n\n"
    (tagged,) = read_corpus(save_file(output))
    assert tagged.tags["lemma"].strings() == ["a", "go"]
    assert tag_source(output.replace("\tgo", "\told"), "columns", **model) == output
    assert tag_source([save_file("A", "a.tokens")] * 2, **model).count("word") == 1


def test_tag_table_with_own_confidence_column_adds_another(tag_source):
    actual = tag_source("word\tconfidence\ndog\t0.93\n", "columns", confidence=True)
    assert actual == "word\tconfidence\tpos\tupos_confidence\ndog\t0.93\tNOUN\t0.500\n"


def test_tag_table_with_synonym_header_keeps_column(tag_source):
    actual = tag_source(
        "word\tfeatures\ndog\tfurry\n", "columns", columns=["upos", "feats"], tags="feats"
    )
    assert actual == "word\tfeatures\tfeats\ndog\tfurry\t_\n"


@pytest.mark.parametrize("header", ["word|pos", "sentence|word|pos"])
@pytest.mark.parametrize(("delimiter", "name"), [("\t", "padded.tsv"), (",", "padded.csv")])
def test_read_padded_table_does_not_buffer_blank_rows(
    read_as_slash, monkeypatch, set_chunk_size, header, delimiter, name
):
    set_chunk_size(20_000)
    monkeypatch.setattr(streams, "MAX_SENTENCE_CHARS", 100_000)
    row = "1|dog|NN" if "sentence" in header else "dog|NN"
    text = f"{header}\n{row}\n" + "||\n" * 200_000
    assert read_as_slash(text.replace("|", delimiter), name) == "dog/NN"
