"""Modern Chinese with the bundled model. The expected words and tags are model-labelled."""

import pytest


def get_tags_by_word(model, text):
    return {token.text: token.tag for tokens in model.tag_text(text) for token in tokens}


@pytest.mark.parametrize(
    "sentence",
    [
        "华为 发布 了 新 手机 。",
        "我 用 支付宝 和 微信 。",
        "这 个 结局 真 扎心 。",
        "比亚迪 的 销量 超过 了 特斯拉 。",
        "我 的 闺蜜 喜欢 自拍 。",
        "他 在 陆家嘴 上班 。",
    ],
)
def test_tag_text_modern_words_stay_whole(zh, sentence):
    assert list(get_tags_by_word(zh, sentence.replace(" ", ""))) == sentence.split()


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("华为发布了新手机。", "华为", "PROPN"),
        ("我用支付宝和微信。", "支付宝", "PROPN"),
        ("海尔的冰箱很耐用。", "海尔", "PROPN"),
        ("做得不错", "做", "VERB"),
        ("她唱得不错。", "唱", "VERB"),
        ("字写得真漂亮。", "写", "VERB"),
    ],
)
def test_tag_text_brands_and_main_verbs_have_expected_tag(zh, text, word, expected):
    assert get_tags_by_word(zh, text)[word] == expected


@pytest.mark.parametrize("mark", ["«", "»", "…", "……", "——", "😂", "👍", "★", "~", "→", "¥"])
@pytest.mark.parametrize("template", ["他说{}你好", "太好笑了{}"])
def test_tag_text_mark_is_punctuation_or_symbol(zh, template, mark):
    assert get_tags_by_word(zh, template.format(mark))[mark] in ("PUNCT", "SYM")
