import io
import random
from itertools import pairwise

import numpy as np
import pytest
from udtools import udeval

from tagger.core.errors import InputError
from tagger.evaluation.corpus import Corpus
from tagger.evaluation.report import Prediction, score_prediction
from tagger.formats.corpus import read_corpus


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (
            "a/X b/X\nc/X x/X",
            "sentence 2, word 2 has 'x', but the gold, sentence 2, word 2 has 'd'",
        ),
        ("ab/X\nc/X d/X", "sentence 1, word 1 has 'ab', but the gold, sentence 1, word 1 has 'a'"),
        ("a/X b/X\nc/X", "nothing follows the prediction, sentence 2, word 1, but .* has 'd'"),
        ("a/X b/X\nc/X d/X e/X", "has 'e', but nothing follows the gold, sentence 2, word 2"),
    ],
)
def test_check_same_words_mismatch_reports_first_difference(score_texts, system, message):
    with pytest.raises(InputError, match=message):
        score_texts("a/X b/X\nc/X d/X", system)


def test_check_same_words_mismatch_reports_file_and_line(score_texts, parse_tagged):
    gold = parse_tagged("a/X b/X", source="gold.tsv", lines=np.array([3, 4]))
    system = parse_tagged("a/X c/X", source="out.tsv", lines=np.array([1, 2]))
    with pytest.raises(InputError, match=r"out.tsv, line 2 has 'c', but gold.tsv, line 4 has 'b'"):
        score_texts(gold, system)


def test_score_different_sentence_boundaries_adds_note(score_texts):
    report = score_texts("a/X b/X\nc/X", "a/X b/NOUN c/X")
    assert report["upos"].sentences == (1, 2)
    assert "different sentence boundaries" in report.notes[0]


@pytest.mark.parametrize(
    ("system", "message"),
    [("ab/X cx/X", r"reads 'cx', but .* word 2 reads 'bcd'"), ("a/X b/X", "nothing follows")],
)
def test_align_words_different_text_reports_first_difference(score_texts, system, message):
    with pytest.raises(InputError, match=message):
        score_texts("a/X bcd/X", system, raw=True)


def test_score_missegmented_word_is_error(score_texts):
    report = score_texts(
        "ice-cream/NOUN melts/VERB", "ice/NOUN -/PUNCT cream/NOUN melts/VERB", raw=True
    )
    assert report.segmentation["words"] == report["upos"].matches == (1, 2, 4)
    assert (report.accuracy, report["upos"].aligned.accuracy) == (0.5, 1)
    assert report.errors[["word", "predicted"]].values.tolist() == [
        ["ice-cream", "(split wrongly)"]
    ]
    assert report.errors.split.tolist() == ["ice - cream"]
    assert "1 error: 1 from splitting, and 0 from tagging" in str(report)
    assert report.per_tag.loc["NOUN", ["support", "predicted", "correct"]].tolist() == [1, 2, 0]


def generate_conllu(text, rng, multiword_rate):
    """Segment `text` at random into sentences, tokens and words, with random tags."""
    boundaries = [0, *(i for i in range(1, len(text)) if rng.random() < 0.5), len(text)]
    lines, word_id = [], 1
    for start, end in pairwise(boundaries):
        words = [text[start:end]]
        if rng.random() < multiword_rate:
            forms = [*words, "a", "A", "b", "ab"]
            words = rng.choices(forms, k=rng.choice([2, 3]))
            lines.append(f"{word_id}-{word_id + len(words) - 1}\t{text[start:end]}" + "\t_" * 8)
        for word in words:
            tags = f"{rng.choice(['NOUN', 'VERB'])}\t{rng.choice(['NN', 'VB'])}"
            feats = rng.choice(
                ["_", "Typo=Yes", "Case=Nom", "Case=Nom|Poss=Yes", "Poss=Yes|Case=Nom"]
            )
            lemma = rng.choice(["_", "a", "A"])
            head = "0\troot" if word_id == 1 else "1\tdep"
            lines.append(f"{word_id}\t{word}\t{lemma}\t{tags}\t{feats}\t{head}\t_\t_")
            word_id += 1
        if end == len(text) or rng.random() < 0.2:
            lines.append("")
            word_id = 1
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("multiword_rate", [0, 0.1, 0.5])
def test_align_words_random_segmentations_match_udeval(tmp_path, multiword_rate):
    checked_metrics = set()
    for seed in range(100):
        rng = random.Random(seed)
        text = "".join(rng.choices("ab", k=rng.randint(1, 25)))
        files = [generate_conllu(text, rng, multiword_rate) for _ in range(2)]
        official_scores = udeval.evaluate(
            *(udeval.load_conllu(io.StringIO(file), "", {}) for file in files)
        )
        corpora = []
        for content in files:
            (tmp_path / "file.conllu").write_text(content)
            corpora.append(
                Corpus.from_batches(read_corpus(tmp_path / "file.conllu"), keep_tokens=True)
            )
        report = score_prediction(corpora[0], "gold", Prediction("system", corpora[1]))
        actual = {unit.capitalize(): matches for unit, matches in report.segmentation.items()}
        actual |= {column.upper(): scores.matches for column, scores in report.columns.items()}
        for name, matches in actual.items():
            expected = official_scores[{"FEATS": "UFeats", "LEMMA": "Lemmas"}.get(name, name)]
            assert matches == (expected.correct, expected.gold_total, expected.system_total), seed
        checked_metrics.update(actual)
    assert checked_metrics == {"Tokens", "Sentences", "Words", "UPOS", "XPOS", "FEATS", "LEMMA"}
