import pytest

from tagger.core.errors import InputError, UsageError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("春/Tg 雨/n", "春/Tg 雨/n"),
        ("\n\n\tThe/at jury/nn\n\n\n\tIt/pps\n", "The/at jury/nn | It/pps"),
        ("见/v [/w 附录/n ]/w", "见/v [/w 附录/n ]/w"),
        ("[sic]/FW [1/CD ]/SYM a/b]/X runs/S[dcl]", "[sic]/FW [1/CD ]/SYM a/b]/X runs/S[dcl]"),
        ("[ The/DT ferry/NN ] left/VBD", "The/DT ferry/NN left/VBD"),
        ("The/DT\nferry/NN\n\nIt/PRP\nleft/VBD\n", "The/DT ferry/NN | It/PRP left/VBD"),
        ("The_DT snake_case_NN 1/2_CD a__", "The/DT snake_case/NN 1/2/CD a/_"),
        (
            "<Sentence id=1>\nThe_DT ferry_NN\n</Sentence>\n<Sentence id=2>\nGo_VB\n",
            "The/DT ferry/NN | Go/VB",
        ),
        ("40\xa0000/NUM a/X\xa0b/Y", "40\xa0000/NUM a/X b/Y"),
        (r"1\/2/CD \u00e9/X", r"1\/2/CD \u00e9/X"),
        ("_/SYM a/_ b/X|0.250", "_/SYM a/_ b/X"),
    ],
)
def test_read_slash_variants_gives_words_and_tags(read_as_slash, text, expected):
    assert read_as_slash(text) == expected


def test_read_slash_splits_at_last_slash(save_file, read_pairs):
    assert read_pairs(save_file("Open/VB  24/7/CD and/or/CC //SYM ./. \n\n\n")) == [
        [("Open", "VB"), ("24/7", "CD"), ("and/or", "CC"), ("/", "SYM"), (".", ".")]
    ]


@pytest.mark.parametrize("field", ["fell", "fell/", "/VBD"])
def test_read_slash_untagged_word_raises(read_as_slash, field):
    with pytest.raises(InputError, match=rf"corpus\.txt, line 2: '{field}'"):
        read_as_slash(f"Snow/NN\nRain/NN {field} today/NN\n")


@pytest.mark.parametrize("line_id", ["20010305-02-004-001/m  ", "20010305-02-004-001 ", ""])
@pytest.mark.parametrize(
    "group",
    [
        "[东海/ns  水产/n  学院/n]nt",
        "[东海/ns 水产/n 学院/n]/nt",
        "[东海/ns 水产/n 学院/n ]nt",
        "[东海/ns 水产/n 学院/n ]/nt",
        "[东海/ns 水产/n 学院/n] nt",
        "[ 东海/ns 水产/n 学院/n ]nt",
        "[东海/ns 水产/n 学院/n]",
        "[[东海/ns 水产/n]nz 学院/n]nt",
        "[东海/ns [水产/n 学院/n]/nz]/nt",
        "[东海/ns]ns 水产/n 学院/n",
    ],
)
def test_read_slash_peoples_daily_drops_ids_and_groups(read_as_slash, line_id, group):
    assert read_as_slash(f"{line_id}{group}  招生/v\n") == "东海/ns 水产/n 学院/n 招生/v"


def test_slash_writer_escapes_words_and_tags(tag_source):
    record = '{"tokens": ["40 000", "and/or", "[", "[sic]"]}'
    assert (
        tag_source(record, "jsonl", to="slash") == "40\\x20000/NOUN and/or/NOUN [/VERB [sic]/ADJ\n"
    )
    assert tag_source("a b\n\nc", "tokens", columns=["xpos"]) == "a/A\\x2fB b/A\\x2fB\nc/A\\x2fB\n"
    assert tag_source("a bc", "tokens", confidence=True) == "a/VERB|0.750 bc/ADJ|1.000\n"


def test_read_slash_tabular_input_raises_and_names_option(tag_source, save_file):
    with pytest.raises(InputError, match="--from columns"):
        tag_source(save_file("The\tDT\n", "a.pos"))


def test_slash_writer_accepts_only_one_column(tag_source):
    assert tag_source("Go", "tokens", tags="lemma") == "Go/go\n"
    with pytest.raises(UsageError, match="holds only one column: use --to jsonl"):
        tag_source("Go", to="slash", tags="upos,lemma")
