import numpy as np
import pytest

from tagger.serialization.validation import CorruptModelError, encode_json
from tagger.tokenization.tokenizer import Tokenizer


def test_segmenter_small_corpus_finds_training_words(toy_chinese_tokenizer, format_words):
    assert (
        format_words(toy_chinese_tokenizer, "他们在图书馆学习汉语。")
        == "他们 在 图书馆 学习 汉语 。"
    )


def test_segmenter_traditional_characters_split_like_simplified(
    toy_chinese_tokenizer, format_words
):
    assert (
        format_words(toy_chinese_tokenizer, "他們在圖書館學習漢語。")
        == "他們 在 圖書館 學習 漢語 。"
    )
    assert (
        format_words(toy_chinese_tokenizer.with_protected_tokens(["学习汉语"]), "他們學習漢語")
        == "他們 學習漢語"
    )


def test_segmenter_space_forces_boundary(toy_chinese_tokenizer, format_words):
    assert format_words(toy_chinese_tokenizer, "图书 馆") == "图书 馆"


def test_segmenter_protected_single_character_does_not_split_words(
    toy_chinese_tokenizer, format_words
):
    assert (
        format_words(toy_chinese_tokenizer.with_protected_tokens(["书"]), "在图书馆看书")
        == "在 图书馆 看 书"
    )


@pytest.mark.parametrize("base", ["toy_chinese_tokenizer", "toy_tokenizer"])
def test_segmenter_with_base_keeps_base_behavior(request, train_tokenizer, format_words, base):
    corpus = [[(word, "N") for word in ("孩子", "吃", "西红柿", "。")]] * 4
    tokenizer = train_tokenizer(corpus, request.getfixturevalue(base))
    assert format_words(tokenizer, "孩子吃西红柿") == "孩子 吃 西红柿"
    is_chinese = base == "toy_chinese_tokenizer"
    text, expected = ("我们喜欢图书馆", "我们 喜欢 图书馆") if is_chinese else ("do", "de o")
    assert format_words(tokenizer, text) == expected


def test_segmenter_with_base_adds_word_counts(train_tokenizer):
    corpus = [[(word, "N") for word in ("孩子", "吃", "西红柿", "孩子")]] * 4
    base = train_tokenizer(corpus)
    actual = train_tokenizer(corpus, base).segmenter.word_counts
    # The zeros are for 孩, 西 and 西红, which are only prefixes.
    assert sorted(base.segmenter.word_counts.counts) == [0, 0, 0, 4, 4, 8]
    assert actual.keys.tolist() == base.segmenter.word_counts.keys.tolist()
    assert actual.counts.tolist() == (2 * base.segmenter.word_counts.counts).tolist()


def test_segmenter_spaced_corpus_keeps_base_segmenter(
    toy_chinese_tokenizer, train_tokenizer, format_words
):
    tokenizer = train_tokenizer([[("Hello", "X"), (".", "X")]], toy_chinese_tokenizer)
    assert format_words(tokenizer, "我们喜欢图书馆") == "我们 喜欢 图书馆"


def test_segmenter_spaced_syllables_are_joined(train_tokenizer, format_words):
    lines = ["học_sinh đi đến thư_viện .", "giáo_viên đọc sách ở bệnh_viện ."] * 10
    tokenizer = train_tokenizer(
        [[(word.replace("_", " "), "X") for word in line.split()] for line in lines]
    )
    assert format_words(tokenizer, "Giáo viên đi đến thư viện.") == "Giáo_viên đi đến thư_viện ."


def test_from_sections_corrupt_segmenter_array_raises(toy_chinese_tokenizer):
    sections = toy_chinese_tokenizer.to_sections()
    for key, array in sections["text words"].items():
        for corrupted in array.astype(np.float64), array[None]:
            if key == "unspaced":
                corrupted = np.zeros(2, bool)
            with pytest.raises(CorruptModelError):
                Tokenizer.from_sections(
                    sections | {"text words": sections["text words"] | {key: corrupted}}
                )


@pytest.mark.parametrize("frequencies", [{"汉语": 0}, {"": 3}, {"汉语": "3"}])
def test_from_sections_invalid_weighted_word_raises(toy_chinese_tokenizer, frequencies):
    sections = toy_chinese_tokenizer.to_sections()
    sections["text words"]["weighted_words"] = encode_json(frequencies)
    with pytest.raises(CorruptModelError, match="weighted_words"):
        Tokenizer.from_sections(sections)


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("他说：“走吧。”大家笑了。", 2),
        ('他说："走吧。"大家笑了。', 2),
        ("下雨了！“快走。”你去吗？我不去。", 4),
        ("下雨了!你去吗?我不去。", 3),
        ("价格是3.5元，不贵。", 1),
    ],
)
def test_tokenize_text_chinese_finds_sentence_boundaries(chinese_tokenizer, text, expected_count):
    batch = chinese_tokenizer.tokenize_text(text).batch
    sentences = batch.by_sentence(batch.words())
    assert len(sentences) == expected_count
    assert not any(words[0] in '”"' or words[-1] == "“" for words in sentences)


@pytest.mark.parametrize(("entry", "number"), [("Type-C", "7.5%"), ("Ｔｙｐｅ－Ｃ", "７．５％")])
def test_segmenter_numbers_and_protected_tokens_are_not_split(chinese_tokenizer, entry, number):
    words = (
        chinese_tokenizer.with_protected_tokens(["Type-C", "接口"])
        .tokenize_text(f"{entry}接口涨价{number}")
        .batch.words()
    )
    assert (words[:2], words[-1]) == ([entry, "接口"], number)


def test_segmenter_full_width_comma_splits_number(chinese_tokenizer, format_words):
    assert format_words(chinese_tokenizer, "12，345") == "12 ， 345"


def test_segmenter_word_also_seen_split_records_split_count(train_tokenizer):
    whole = [[(word, "N") for word in ("他", "有", "才能")]] * 3
    split = [[(word, "N") for word in ("他", "才", "能", "来")]] * 5
    crossing = [[(word, "N") for word in ("人才", "能", "来")]] * 7
    base = train_tokenizer(whole + split + crossing)
    for tokenizer, expected in (base, (3, 5)), (train_tokenizer(split, base), (3, 10)):
        _, counts, split_counts, _ = tokenizer.segmenter.word_counts
        (row,) = np.flatnonzero(split_counts)
        assert (counts[row], split_counts[row]) == expected
