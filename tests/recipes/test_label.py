"""Tests of the labeling recipe, except for the teacher models, which need PyTorch."""

import pytest

from recipes import label
from tagger.tokenization.tokenizer import Tokenizer


def test_sentence_filter_english_duplicate_or_overlap_is_dropped():
    held_out = ["The ferry leaves the old harbour at noon , or so they say .", "Thank you !"]
    sentence_filter = label.SentenceFilter(label.LANGUAGES["en"], held_out)
    assert not sentence_filter.should_keep("I hear THE FERRY leaves the old harbour at noon today")
    assert sentence_filter.should_keep("A ferry leaves the old harbour at noon today")
    assert not sentence_filter.should_keep("thank you .")
    assert sentence_filter.should_keep("Thank you all .")
    assert not sentence_filter.should_keep("Thank you all .")


def test_sentence_filter_chinese_overlap_ignores_spacing():
    sentence_filter = label.SentenceFilter(
        label.LANGUAGES["zh"], ["他们 每天 下午 都 在 图书馆 学习 汉语 。"]
    )
    assert not sentence_filter.should_keep("我们每天下午都在图书馆学习英语。")
    assert sentence_filter.should_keep("我们每天下午都在图书馆看书。")


def test_write_conllu_round_trips(tmp_path):
    path = tmp_path / "zh" / "a.conllu.xz"
    label.write_conllu([[("锁", "VERB", "VV", "SpaceAfter=No"), ("门", "NOUN", "NN", "_")]], path)
    assert list(label.read_tagged_sentences(str(path))) == [
        [("锁", "VERB", "VV"), ("门", "NOUN", "NN")]
    ]


def test_split_sentences_chinese_keeps_spaces_and_removes_line_breaks():
    actual = label.split_sentences(
        "请锁\n门。用 Git 吧。", Tokenizer.create_default(), "zh", lines=False
    )
    assert actual == ["请锁门。", "用 Git 吧。"]


def test_map_output_paths_name_collision_exits(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "b.txt").write_text("One.")
    assert list(label.map_output_paths(tmp_path, tmp_path / "en")) == [
        tmp_path / "en" / "a-b.conllu.xz"
    ]
    (tmp_path / "a-b.txt").write_text("Two.")
    with pytest.raises(SystemExit, match="have the same output path"):
        label.map_output_paths(tmp_path, tmp_path / "en")
