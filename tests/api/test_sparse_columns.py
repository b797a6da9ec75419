"""Training on corpora in which a column is sparse, noisy, or missing from some files."""

import random
from itertools import product

import pytest

import tagger
from tagger.core.batch import Tags
from tagger.formats.corpus import read_corpus

FIELD_INDEX = {"lemma": 2, "upos": 3, "xpos": 4, "feats": 5}
FEATURES = {
    "NN": "Number=Sing",
    "NNS": "Number=Plur",
    "VBZ": "Tense=Pres",
    "VBD": "Tense=Past",
    "DT": "PronType=Art",
    "PRP": "PronType=Prs",
}


def read_rows(path):
    """Read each sentence as a list of CoNLL-U rows, with only the word and its four columns."""
    sentences = []
    for tagged in read_corpus(path):
        blank = Tags.from_strings([None] * tagged.batch.word_count)
        columns = [tagged.tags.get(column, blank).strings() for column in FIELD_INDEX]
        rows = zip(tagged.batch.words(), *columns, strict=True)
        for sentence in tagged.batch.by_sentence(list(rows)):
            sentences.append([[str(index), *row, *"____"] for index, row in enumerate(sentence, 1)])
    return sentences


def write_rows(path, sentences):
    with path.open("w", encoding="utf-8") as file:
        for sentence in sentences:
            for row in sentence:
                print(*row, sep="\t", file=file)
            print(file=file)
    return path


def corrupt_column(sentences, column, mode):
    """Copy `sentences`, making `column` sparse by sentence or by word, noisy, or blank."""
    rng, field_index = random.Random(0), FIELD_INDEX[column]
    values = [row[field_index] for sentence in sentences for row in sentence]
    corrupted = []
    for sentence_index, sentence in enumerate(sentences):
        corrupted.append([list(row) for row in sentence])
        for row in corrupted[-1]:
            is_blank = {
                "sentences": sentence_index % 9 > 0,
                "words": rng.random() > 0.11,
                "blank": True,
            }
            if is_blank.get(mode):
                row[field_index] = "_"
            elif mode == "noise" and rng.random() < 0.3:
                row[field_index] = rng.choice(values)
    return corrupted


def predict_columns(model, sentences, columns):
    words = [[row[1] for row in sentence] for sentence in sentences]
    return {column: model.predict(words, column) for column in columns}


@pytest.fixture(scope="module")
def afrikaans_splits(treebanks):
    return [read_rows(treebanks / f"af_afribooms/{split}.conllu.gz") for split in ("train", "dev")]


@pytest.fixture(scope="module")
def english_rows(samples):
    """The sample corpus, with features derived from XPOS and lower-case words as lemmas."""
    sentences = read_rows(samples / "english.conllu")
    for sentence in sentences:
        for row in sentence:
            row[FIELD_INDEX["lemma"]] = row[1].lower()
            row[FIELD_INDEX["feats"]] = FEATURES.get(row[FIELD_INDEX["xpos"]], "_")
    return sentences


@pytest.mark.parametrize(
    ("column", "mode"),
    [
        *product(["upos", "xpos", "feats"], ["sentences", "noise"]),
        ("upos", "words"),
        ("xpos", "words"),
    ],
)
def test_train_weak_column_leaves_other_columns_unchanged(afrikaans_splits, tmp_path, column, mode):
    train, dev = afrikaans_splits
    path = write_rows(tmp_path / "train.conllu", corrupt_column(train, column, mode))
    other_columns = [other for other in FIELD_INDEX if other != column]
    expected = predict_columns(tagger.train(path, tags=other_columns), dev, other_columns)
    model = tagger.train(path)
    assert column in model.columns
    assert predict_columns(model, dev, other_columns) == expected


def test_train_mostly_blank_features_keeps_other_accuracies(afrikaans_splits, tmp_path):
    """A blank beside other features is a value, so this column is predictable and not weak."""
    train, dev = afrikaans_splits
    path = write_rows(tmp_path / "train.conllu", corrupt_column(train, "feats", "words"))
    gold, columns = write_rows(tmp_path / "dev.conllu", dev), ["upos", "xpos", "lemma"]
    actual = tagger.evaluate(tagger.train(path), gold, tags=columns)
    expected = tagger.evaluate(tagger.train(path, tags=columns), gold)
    for column in columns:
        assert actual[column].accuracy > expected[column].accuracy - 0.0005


@pytest.fixture(scope="module")
def sparse_xpos_model(english_rows, tmp_path_factory):
    sentences = english_rows + corrupt_column(english_rows, "xpos", "blank") * 8
    return tagger.train(write_rows(tmp_path_factory.mktemp("corpus") / "a.conllu", sentences))


def test_train_sparse_column_runs_last(sparse_xpos_model, tmp_path):
    sparse_xpos_model.save(tmp_path / "model")
    loaded = tagger.load(tmp_path / "model")
    for model in (loaded, tagger.train(base=loaded), loaded.refine(["The ferry leaves."])):
        assert [stage.name for stage in model.model.stages] == ["upos", "upos+feats", "xpos"]


@pytest.mark.parametrize("tag", ["NN", "NNS", "VBZ", "VBD"])
def test_lexicon_xpos_after_features_determines_tag(sparse_xpos_model, tag):
    model = sparse_xpos_model.with_lexicon({"blorf": tag})
    assert model.predict([["The", "blorf", "is", "old", "."]], "xpos")[0][1] == tag


def test_train_base_with_sparse_upos_keeps_features_joined_to_xpos(english_rows, samples, tmp_path):
    sentences = english_rows + corrupt_column(english_rows, "upos", "blank") * 8
    base = tagger.train(write_rows(tmp_path / "a.conllu", sentences))
    model = tagger.train(samples / "english.conllu", base=base)
    assert [stage.name for stage in model.model.stages] == ["xpos", "xpos+feats", "upos"]


def test_train_joint_tags_with_sparse_xpos_raises(english_rows, tmp_path):
    path = write_rows(tmp_path / "a.conllu", corrupt_column(english_rows, "xpos", "sentences"))
    with pytest.raises(tagger.InputError, match="train with joint_tags=False"):
        tagger.train(path, joint_tags=True)


@pytest.mark.parametrize("has_base", [False, True])
@pytest.mark.parametrize("column", ["upos", "xpos", "feats", "lemma"])
def test_train_column_blank_in_one_file_equals_single_file(
    english_rows, sample_tagger, tmp_path, serialize_model, column, has_base
):
    parts = [english_rows[:12], corrupt_column(english_rows[12:], column, "blank")]
    paths = [write_rows(tmp_path / f"{index}.conllu", part) for index, part in enumerate(parts)]
    single_path = write_rows(tmp_path / "all.conllu", parts[0] + parts[1])
    base = sample_tagger if has_base else None
    # As a list of batches, a corpus has no file names for the card.
    expected = tagger.train(list(read_corpus(single_path)), base=base)
    actual = tagger.train(list(read_corpus(paths)), base=base)
    assert serialize_model(actual) == serialize_model(expected)


def test_train_sentences_without_feature_annotation_add_no_feature_counts(english_rows, tmp_path):
    sentences = english_rows + corrupt_column(english_rows, "feats", "blank") * 8
    actual = tagger.train(write_rows(tmp_path / "a.conllu", sentences))
    expected = tagger.train(write_rows(tmp_path / "b.conllu", english_rows))
    assert actual.card["corpora"][0]["tags"]["feats"] == pytest.approx(
        expected.card["corpora"][0]["tags"]["feats"]
    )


def test_train_sentence_of_featureless_words_counts_blanks(english_rows, tmp_path):
    interjection = [
        ["1", "Wow", "wow", "INTJ", "UH", *"_____"],
        ["2", ".", ".", "PUNCT", ".", *"_____"],
    ]
    model = tagger.train(write_rows(tmp_path / "a.conllu", [*english_rows, interjection]))
    (entry,) = model.card["corpora"]
    assert sum(entry["tags"]["feats"].values()) == entry["words"]


def test_train_treebank_with_rare_features_counts_every_sentence(treebanks):
    (entry,) = tagger.train(treebanks / "th_tud/dev.conllu.gz").card["corpora"]
    assert sum(entry["tags"]["feats"].values()) == entry["words"]
