import pytest

import tagger
from recipes import chinese, label
from recipes.chinese import DictionaryEntry
from tagger.core.columns import TAG_COLUMNS
from tagger.formats.corpus import read_corpus
from tagger.pos.training.corpus_statistics import CorpusStatistics
from tagger.pos.training.model_builder import build_model
from tagger.pos.training.projection import project_statistics
from tagger.tokenization.trainer import TokenizerTrainer


@pytest.fixture
def dictionary(monkeypatch):
    entries = {
        "陆家嘴": DictionaryEntry(40, "nr"),
        "西瓜汁": DictionaryEntry(3, "nr"),
        "北京市": DictionaryEntry(900, "ns"),
        "海尔": DictionaryEntry(300, "nt"),
        "喜欢": DictionaryEntry(9000, "n"),
    }
    monkeypatch.setattr(chinese, "load_dictionary", lambda: entries)


def read_tagged(path, *sentences):
    rows = [[(*token.split("/"), "SpaceAfter=No") for token in line.split()] for line in sentences]
    label.write_conllu(rows, path / "corpus.conllu.xz")
    (tagged,) = read_corpus(path / "corpus.conllu.xz")
    return tagged


def write_corpus(path, *sentences):
    tagged = [
        [(word, "X", "X", "SpaceAfter=No") for word in sentence.split()] for sentence in sentences
    ]
    label.write_conllu(tagged * 5, path)
    return path


@pytest.mark.usefixtures("dictionary")
def test_build_tokenizer_learns_labeled_words_and_is_extensible(tmp_path, monkeypatch):
    treebank = write_corpus(tmp_path / "treebank.conllu.xz", "我们 喜欢 书 。", "他 看 书 。")
    write_corpus(tmp_path / "zh" / "more.conllu.xz", "孩子 喜欢 西红柿 。", "他 看 孩子 。")
    monkeypatch.setattr(chinese, "TREEBANK", treebank)
    tokenizer = chinese.build_tokenizer(tmp_path / "zh")
    assert tokenizer.tokenize_text("我们喜欢西红柿。").batch.words() == [
        "我们",
        "喜欢",
        "西红柿",
        "。",
    ]

    trainer = TokenizerTrainer(tokenizer)
    for tagged in read_corpus(write_corpus(tmp_path / "own.conllu.xz", "他 喜欢 云计算 。")):
        trainer.add(tagged)
    extended = trainer.build_tokenizer()
    assert extended.segmenter.stage.tables.transitions.order == 1
    assert extended.tokenize_text("孩子喜欢云计算。").batch.words() == [
        "孩子",
        "喜欢",
        "云计算",
        "。",
    ]


def test_load_dictionary_has_short_han_words_only():
    pytest.importorskip("jieba")
    entries = chinese.load_dictionary()
    assert entries["手机"].tag == "n"
    assert entries.keys().isdisjoint(["做", "T恤", "中华人民共和国"])


@pytest.mark.usefixtures("dictionary")
def test_join_names_joins_only_spurious_suffixes(tmp_path):
    tagged = read_tagged(
        tmp_path,
        "去/VERB/VV 陆家/PROPN/NNP 嘴/PART/SFN",
        "北京/PROPN/NNP 市/PART/SFN 西瓜/NOUN/NN 汁/PART/SFN",
    )
    actual = chinese.join_names(tagged, {"市"})
    expected = [["去", "陆家嘴"], ["北京", "市", "西瓜", "汁"]]
    assert actual.batch.by_sentence(actual.batch.words()) == expected
    assert actual.tags["xpos"].strings() == ["VV", "NNP", "NNP", "SFN", "NN", "SFN"]
    text, starts, ends, _ = actual.surface
    assert text[starts[1] : ends[1]] == "陆家嘴"


def test_correct_tags_fixes_main_verbs_and_marks(tmp_path):
    line = "能/AUX/MD 跑/AUX/VV 得/PART/DEV ℃/NOUN/NNB ★/X/FW 。/PUNCT/."
    actual = chinese.correct_tags(read_tagged(tmp_path, line)).tags["upos"].strings("")
    assert actual == ["AUX", "VERB", "PART", "NOUN", "", "PUNCT"]


@pytest.mark.usefixtures("dictionary")
def test_finalize_counts_dictionary_is_weak_evidence(tmp_path):
    lines = ["他/PRON/PRP 喜欢/VERB/VV 书/NOUN/NN", "他/PRON/PRP 看/VERB/VV 书/NOUN/NN"] * 5
    tagged = read_tagged(tmp_path, *lines, *["他/PRON/PRP 看/VERB/VV 上海/PROPN/NNP"] * 2)
    statistics = project_statistics(CorpusStatistics.from_tagged(tagged), chinese.SETTINGS)
    counts = chinese.finalize_counts(statistics.counts[TAG_COLUMNS])
    assert "海尔" in counts.words
    assert "北京市" not in counts.words
    statistics = statistics._replace(counts={TAG_COLUMNS: counts})
    model = tagger.Tagger(build_model(statistics, chinese.SETTINGS, {}), "toy")
    assert [tag for _, tag in model.tag(["他", "喜欢", "海尔"])] == ["PRON", "VERB", "PROPN"]
