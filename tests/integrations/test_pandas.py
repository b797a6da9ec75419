import json

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tagger
from tagger.integrations.pandas import tag_series

ENGLISH = tagger.load("en")
EXPECTED_COLUMNS = [
    "sentence",
    "word",
    "start",
    "end",
    "upos",
    "xpos",
    "feats",
    "lemma",
    "text_index",
]
FRAGMENTS = ["I can't go", ". ", "Dr.", " ", "\n\n", "cafe\u0301", "\u0301", "😀", "(", '"', "Yes!"]


def tag_texts_separately(texts, model):
    return [
        (
            label,
            sentence_index,
            token.text,
            token.start,
            token.end,
            *(getattr(token, column) for column in model.columns),
            text_index,
        )
        for text_index, (label, text) in enumerate(texts.items())
        if pd.notna(text)
        for sentence_index, tokens in enumerate(model.tag_text(text))
        for token in tokens
    ]


@given(
    st.lists(st.none() | st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), max_size=5)
)
def test_tag_series_any_texts_offsets_match_words(texts):
    tokens = tag_series(pd.Series(texts, dtype=object), ENGLISH)
    assert list(tokens.columns) == EXPECTED_COLUMNS
    for label, text in enumerate(texts):
        rows = tokens[tokens.index == label]
        assert "".join(rows.word) == "".join((text or "").split())
        assert [
            text[start:end] for start, end in zip(rows.start, rows.end, strict=True)
        ] == rows.word.tolist()
        assert rows.sentence[:1].sum() == 0


def test_tag_series_matches_tag_text():
    texts = pd.Series(["I can't go", "", "She left. So did we.", None, "Why"], [*"babcd"])
    with pytest.warns(UserWarning, match="duplicate labels"):
        tokens = tag_series(texts)
    assert list(tokens.itertuples(name=None)) == tag_texts_separately(texts, ENGLISH)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([0, 1, 2, 0, 1]),
        pd.Index([*"aaaaa"], name="author"),
        pd.MultiIndex.from_arrays([[*"aabba"], [1, 1, 2, 2, 1]]),
    ],
)
def test_tag_series_duplicate_labels_join_on_text_index(index):
    frame = pd.DataFrame({"text": ["Good food", None, "", "Bad", "Fine"], "stars": range(5)}, index)
    with pytest.warns(UserWarning, match='on="text_index"'):
        tokens = tag_series(frame.text, ENGLISH)
    joined = tokens.join(frame.reset_index(drop=True), on="text_index")
    assert joined.word.tolist() == ["Good", "food", "Bad", "Fine"]
    assert joined.stars.tolist() == [0, 0, 3, 4]


@pytest.mark.filterwarnings("error::UserWarning")
def test_tag_series_unique_labels_join_by_label():
    frame = pd.DataFrame({"text": ["Good food", None, "Bad"], "row": [5, 3, 1]}, [2, 0, 1])
    assert tag_series(frame.text, ENGLISH).join(frame).row.tolist() == [5, 5, 1]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_tag_series_any_dtype_keeps_multiindex(dtype):
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["book", "page"])
    texts = pd.Series(["他说的对。", None, "我们走吧"], index, dtype)
    tokens = tag_series(texts, "zh")
    assert tokens.index.names == ["book", "page"]
    assert list(tokens.itertuples(name=None)) == tag_texts_separately(texts, tagger.load("zh"))


def test_tag_series_confidence_adds_column():
    tokens = tag_series(pd.Series(["The dog"]), ENGLISH, "xpos", confidence=True)
    assert list(tokens.columns) == [*EXPECTED_COLUMNS[:4], "xpos", "xpos_confidence", "text_index"]
    assert tokens.xpos_confidence.between(0.5, 1.001).all()


def test_tag_series_lemma_has_no_confidence_column():
    tokens = tag_series(pd.Series(["The dogs"]), ENGLISH, ["lemma", "upos"], confidence=True)
    assert list(tokens.columns[4:]) == ["lemma", "upos", "upos_confidence", "text_index"]
    assert tokens.lemma.tolist() == ["the", "dog"]


def test_tag_series_non_strings_are_converted_or_rejected():
    assert tag_series(pd.Series([float("nan")]), ENGLISH).empty
    assert tag_series(pd.Series(["Yes", 42]), ENGLISH).word.tolist() == ["Yes", "42"]
    with pytest.raises(TypeError, match=r"the one at 'b' is \['No'\]"):
        tag_series(pd.Series({"a": "Yes", "b": ["No"]}), ENGLISH)
    with pytest.raises(TypeError, match="expected a Series or a list of texts, not DataFrame"):
        tag_series(pd.DataFrame({"text": ["Yes"]}))


TEXTS = ["I can't go", None, "", "She left. So did we.", "I can't go"]
POLARS_TEXT_DTYPES = [pl.String, pl.Categorical, pl.Enum(sorted(set(TEXTS) - {None})), pl.Object]


@pytest.mark.parametrize("confidence", [False, True])
@pytest.mark.parametrize("dtype", POLARS_TEXT_DTYPES, ids=str)
def test_tag_series_polars_matches_pandas(dtype, confidence):
    expected = tag_series(pd.Series(TEXTS), ENGLISH, confidence=confidence)
    actual = tag_series(pl.Series(TEXTS, dtype=dtype), ENGLISH, confidence=confidence)
    assert actual.columns == list(expected.columns)
    assert actual.to_dicts() == expected.to_dict("records")


@pytest.mark.parametrize("confidence", [False, True])
@pytest.mark.parametrize("container", [list, tuple])
def test_tag_series_list_gives_json_rows(container, confidence):
    expected = tag_series(pd.Series(TEXTS), ENGLISH, confidence=confidence).to_dict("records")
    actual = tag_series(container(TEXTS), ENGLISH, confidence=confidence)
    assert json.loads(json.dumps(actual)) == actual == expected


@pytest.mark.parametrize("confidence", [False, True])
@pytest.mark.parametrize("texts", [[], [None], [float("nan"), None], ["", " "]])
def test_tag_series_no_tokens_keeps_schema(texts, confidence):
    def tag_texts(texts):
        return tag_series(texts, ENGLISH, confidence=confidence)

    assert tag_texts(texts) == []
    polars_tokens, pandas_tokens = tag_texts(pl.Series(texts)), tag_texts(pd.Series(texts))
    assert len(polars_tokens) == len(pandas_tokens) == 0
    assert polars_tokens.schema == tag_texts(pl.Series(["Go"])).schema
    assert pandas_tokens.dtypes.equals(tag_texts(pd.Series(["Go"])).dtypes)


@pytest.mark.parametrize("texts", [[pd.NA, 42, pd.NaT], pl.Series([None, 42])])
def test_tag_series_number_beside_missing_value_is_converted(texts):
    tokens = pl.DataFrame(tag_series(texts, ENGLISH))
    assert tokens.select("word", "text_index").rows() == [("42", 1)]


@pytest.mark.parametrize("container", [list, pl.Series])
def test_tag_series_nested_lists_raise(container):
    with pytest.raises(TypeError, match=r"the one at 1 is \['No'\]"):
        tag_series(container([None, ["No"]]), ENGLISH)


def test_tag_series_string_raises():
    with pytest.raises(TypeError, match="a list of texts, not str"):
        tag_series("Go home", ENGLISH)


@pytest.mark.parametrize(
    ("absent_module", "library"), [("pyarrow", "polars"), ("polars", "pandas")]
)
def test_tag_series_works_without_optional_library(python, absent_module, library):
    script = f"""
import sys
class Finder:
    def find_spec(self, name, *arguments):
        if name == {absent_module!r}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Finder())
from {library} import Series
from tagger.integrations.pandas import tag_series
print(*tag_series(Series(["Two dogs", None]), tags="upos", confidence=True)["upos"])
"""
    result = python("-c", script, text=True)
    assert result.stdout == "NUM NOUN\n", result.stderr


@pytest.mark.parametrize("container", [pd.Series, pl.Series, list])
def test_tag_series_several_groups_equal_one_group(container, monkeypatch):
    texts = container(["Geese flew. They can't swim.", None, "", "Dogs bark.", "Go!", None])
    expected = tag_series(texts, ENGLISH, confidence=True)
    monkeypatch.setattr("tagger.integrations.pandas._CHARS_PER_TASK", 2)
    actual = tag_series(texts, ENGLISH, confidence=True)
    assert actual == expected if container is list else actual.equals(expected)
