import gzip
import io
from itertools import chain
from pathlib import Path

import pytest
from udtools import udeval

import tagger
from tagger.api import evaluation
from tagger.cli import main
from tagger.formats.corpus import read_corpus

SAMPLE = Path(__file__).parents[2] / "corpora/samples/english.conllu"
OFFICIAL_NAMES = {"upos": "UPOS", "xpos": "XPOS", "feats": "UFeats", "lemma": "Lemmas"}


@pytest.fixture(scope="module")
def sentences():
    (tagged,) = read_corpus(SAMPLE)
    columns = tagged.batch.words(), tagged.tags["upos"].strings(), tagged.tags["xpos"].strings()
    return tagged.batch.by_sentence(list(zip(*columns, strict=True)))


@pytest.fixture(scope="module")
def model(sentences):
    return tagger.train(sentences[::2])


def compute_accuracy(model, gold, tags="upos", **options):
    predicted = model.predict([[row[0] for row in rows] for rows in gold], tags, **options)
    pairs = zip(chain(*predicted), chain(*gold), strict=True)
    is_correct = [tag == row[1 if tags == "upos" else 2] for tag, row in pairs]
    return sum(is_correct) / len(is_correct)


@pytest.mark.parametrize("decode", ["viterbi", "posterior"])
def test_evaluate_accuracy_matches_model_predictions(model, sentences, decode, monkeypatch):
    monkeypatch.setattr(evaluation, "_WORDS_PER_TASK", 20)
    gold = sentences[1::2]
    report = tagger.evaluate(model, (iter(rows) for rows in gold), decode=decode)
    assert report.accuracy == compute_accuracy(model, gold, decode=decode) < 1
    xpos = tagger.evaluate(model, gold, tags="xpos", decode=decode)
    assert (
        xpos.accuracy
        == report["xpos"].accuracy
        == compute_accuracy(model, gold, "xpos", decode=decode)
    )
    assert report.notes == []


def test_evaluate_single_column_gold_scores_matching_column(model, sentences):
    gold = [[(word, xpos) for word, _, xpos in rows] for rows in sentences[1::2]]
    assert tagger.evaluate(model, gold).accuracy == compute_accuracy(model, sentences[1::2], "xpos")


def test_evaluate_coverage_and_baseline_use_training_data():
    train = [[("run", "VERB"), ("dogs", "NOUN"), ("cats", "NOUN")]] * 2 + [[("run", "NOUN")]]
    gold = [[("run", "NOUN"), ("dogs", "NOUN"), ("owls", "NOUN"), ("hoot", "VERB")]]
    scores = tagger.evaluate(tagger.train(train), gold)["upos"]
    assert (scores.known.total, scores.unknown.total, scores.ambiguous.total) == (2, 2, 1)
    assert scores.baseline == (2, 4)


def test_evaluate_on_training_data_adds_note(model, sentences):
    (note,) = tagger.evaluate(model, sentences[::2]).notes
    assert note.startswith("About 100% of these sentences are among those that")


def test_evaluate_mostly_unknown_words_adds_note(model):
    (note,) = tagger.evaluate(model, [[("海鸥", "NOUN"), ("飞", "VERB")]] * 500).notes
    assert note.startswith("100% of the words are new")


def test_evaluate_lexicon_does_not_apply_to_reference(model):
    gold = [[("the", "DET"), ("blorf", "CCONJ"), ("leaves", "VERB")]]
    report = tagger.evaluate(model, gold, lexicon={"blorf": "CCONJ"}, against=model)
    assert "blorf" in report.against.errors.word.tolist()
    assert "blorf" not in report.errors.word.tolist()


@pytest.mark.parametrize(
    ("paths", "expected_names"),
    [
        (("a/new", "b/old"), ("new", "old")),
        (("a/model", "b/model"), ("a/model", "b/model")),
        (("a/model", "a/model"), ("model (evaluated)", "model (reference)")),
    ],
)
def test_evaluate_against_gives_distinct_names(model, sentences, paths, expected_names):
    system, reference = (tagger.Tagger(model.model, path) for path in paths)
    report = tagger.evaluate(system, sentences[1::2], against=reference)
    assert (report.system, report.against.system) == expected_names


def test_evaluate_predicted_sentences_are_scored():
    report = tagger.evaluate([[("a", "DET"), ("b", "VERB")]], [[("a", "DET"), ("b", "NOUN")]])
    assert report.accuracy == 0.5


def test_evaluate_different_raw_text_reports_line(model, tmp_path):
    (tmp_path / "text").write_text("Gulls fly.\n\nBoats sink.\n")
    gold = [[(word, "X") for word in ("Gulls", "fly", ".", "Boats", "sail", ".")]]
    with pytest.raises(tagger.InputError, match=r"text, line 3 reads 'sink \.', but .* 'sail \.'"):
        tagger.evaluate(model, gold, raw=tmp_path / "text")


def test_cross_validate_trains_each_model_on_other_folds(sentences):
    result = tagger.cross_validate(sentences, 3, order=1)
    start, expected = 0, []
    for fold in result.to_dict()["folds"]:
        stop = start + fold["sentences"]
        fold_model = tagger.train(sentences[:start] + sentences[stop:], order=1)
        expected.append(compute_accuracy(fold_model, sentences[start:stop]))
        start = stop
    assert (start, result.accuracies) == (len(sentences), expected)
    mean = sum(expected) / 3
    assert result.mean == pytest.approx(mean, abs=1e-12)
    spread = (sum((value - mean) ** 2 for value in expected) / 2) ** 0.5
    assert result.spread == pytest.approx(spread, abs=1e-12)


@pytest.mark.parametrize("name", ["en_ewt", "pt_bosque", "zh_gsdsimp"])
def test_evaluate_treebank_scores_match_udeval(treebanks, tmp_path, name):
    model_path, gold, text, output_path = (
        tmp_path / file for file in ("m", "g.conllu", "t.txt", "o.conllu")
    )
    content = gzip.decompress((treebanks / name / "test.conllu.gz").read_bytes()).decode()
    gold.write_text(content, "utf-8")
    lines = [line[9:] for line in content.split("\n") if line.startswith("# text = ")]
    text.write_text(" ".join(lines), "utf-8")
    model = tagger.train(treebanks / name / "dev.conllu.gz")
    model.save(model_path)

    def run_udeval(*arguments):
        assert (
            main(["tag", "-m", str(model_path), "-o", str(output_path), *map(str, arguments)]) == 0
        )
        files = (io.StringIO(file.read_text("utf-8")) for file in (gold, output_path))
        return udeval.evaluate(*(udeval.load_conllu(file, "", {}) for file in files))

    expected = run_udeval(gold, "--tags", ",".join(model.columns))
    report = tagger.evaluate(model, gold)
    assert {"upos", "feats", "lemma"} <= set(model.columns)
    for column in model.columns:
        assert report[column].accuracy == expected[OFFICIAL_NAMES[column]].aligned_accuracy

    expected = run_udeval(text, "--to", "conllu-tree")
    for system in (model, output_path):
        report = tagger.evaluate(system, gold, raw=text)
        for unit, matches in report.segmentation.items():
            assert matches.f1 == expected[unit.capitalize()].f1
        for column in model.columns:
            assert report[column].matches.f1 == expected[OFFICIAL_NAMES[column]].f1
            assert (
                report[column].aligned.accuracy == expected[OFFICIAL_NAMES[column]].aligned_accuracy
            )


def test_evaluate_tags_selects_and_orders_columns(tmp_path):
    row = "1\t{}\t{}\tNOUN\tNN\tNumber=Plur\t0\troot\t_\t_\n\n"
    gold = tmp_path / "gold.conllu"
    gold.write_text((row.format("geese", "goose") + row.format("dogs", "dog")) * 4)
    report = tagger.evaluate(tagger.train(gold), gold, tags=["lemma", "upos"])
    assert (list(report.columns), report.accuracy) == (["lemma", "upos"], 1)
    assert tagger.cross_validate(gold, 2).columns == ["upos", "xpos", "feats", "lemma"]
    assert tagger.cross_validate(gold, 2, tags="lemma").columns == ["lemma"]
    with pytest.raises(tagger.InputError, match="has no LEMMA"):
        tagger.evaluate(tagger.train(gold, tags="upos"), gold, tags="upos,lemma")


def test_evaluate_mistyped_tag_adds_note():
    gold = [[("dogs", "NOUN")], [("bark", "VERB")]] * 25
    (note,) = tagger.evaluate([[("dogs", "noun")], *gold[1:]], gold).notes
    assert note.startswith("In the prediction: ")
    assert "noun" in note
