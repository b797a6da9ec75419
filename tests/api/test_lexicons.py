import pickle
import re
from pathlib import Path

import pytest

import tagger
from tagger import InputError
from tagger.formats.lexicon import map_jieba_tag


def get_tags_by_word(model, text):
    return {token.text: token.tag for tokens in model.tag_text(text) for token in tokens}


@pytest.mark.parametrize("preset", ["default", "textbook"])
@pytest.mark.parametrize("decode", ["viterbi", "posterior"])
def test_with_lexicon_restricts_tags(samples, preset, decode):
    base = tagger.train(samples / "english.slash", preset=preset)
    model = base.with_lexicon({"the": "VERB", "blorf": ["ADP", "ADV"]})
    words = ["We", "see", "the", "blorf"]
    assert model.tag(words, decode=decode)[2] == ("the", "VERB")
    assert set(model.probabilities(words)[3]) <= {"ADP", "ADV"}
    assert base.tag(words)[2] == ("the", "DET")


def test_with_lexicon_several_tags_uses_context(en):
    model = en.with_lexicon({"blorf": "NOUN VERB"})
    assert get_tags_by_word(model, "We will blorf it.")["blorf"] == "VERB"
    assert get_tags_by_word(model, "The blorf is red.")["blorf"] == "NOUN"


def test_with_lexicon_one_column_constrains_other(en):
    model = en.with_lexicon({"table": "CCONJ", "red": "NNS"})
    actual = {token.text: token[-2:] for token in model.tag_text("The table is red.")[0]}
    assert actual["table"] == ("CCONJ", "CC")
    assert actual["red"] == ("NOUN", "NNS")


def test_with_lexicon_caseless_text_matches_only_entry(en):
    model = en.with_lexicon({"blorf": "INTJ", "Skerry": "SYM", "US": "X"})
    assert get_tags_by_word(model, "Blorf is here.")["Blorf"] == "INTJ"
    assert get_tags_by_word(model, "THE BLORF IS HERE")["BLORF"] == "INTJ"
    assert get_tags_by_word(model, "we left skerry")["skerry"] == "SYM"
    assert get_tags_by_word(model, "WE LEFT THE US")["US"] == "X"
    assert get_tags_by_word(model, "they told us")["us"] == "PRON"


@pytest.mark.parametrize("entry", ["Skerry Point", " Skerry  Point ", "Skerry\u00a0Point"])
@pytest.mark.parametrize("space", [" ", "\u00a0"])
def test_with_lexicon_multiword_entry_is_one_token(en, entry, space):
    (tokens,) = en.with_lexicon({entry: "INTJ"}).tag_text(f"We left Skerry{space}Point today.")
    assert [(token.start, token.tag) for token in tokens[2:-2]] == [(8, "INTJ")]


def test_with_lexicon_english_and_chinese_entries_are_one_token(en, zh):
    assert get_tags_by_word(en.with_lexicon({"can’t": "AUX"}), "We can't go.")["can't"] == "AUX"
    actual = get_tags_by_word(zh.with_lexicon({"Type-C接口": "NOUN"}), "Type-C接口涨价7.5%")
    assert (actual["Type-C接口"], actual["7.5%"]) == ("NOUN", "NUM")


def test_with_lexicon_saved_entries_persist_and_can_be_replaced(sample_tagger, tmp_path):
    (tmp_path / "words.txt").write_text("map verb\nfog ADJ\nmap ADV\n")
    sample_tagger.with_lexicon(tmp_path / "words.txt").save(tmp_path / "m")
    model = tagger.load(tmp_path / "m", lexicon={"fog": "NUM"})
    for derived in (model, model.refine([["the", "map", "fog"]]), tagger.train(base=model)):
        first, second = derived.probabilities(["map", "fog"])
        assert set(first) <= {"VERB", "ADV"}
        assert set(second) == {"NUM"}


def test_with_lexicon_unknown_tag_raises_with_line(sample_tagger, tmp_path):
    (tmp_path / "words.txt").write_text("map NOUN\n\nfog NUON\n")
    with pytest.raises(InputError, match=r"words\.txt, line 3: .* no tag 'NUON' for 'fog'"):
        sample_tagger.with_lexicon(tmp_path / "words.txt")


def test_with_lexicon_case_sensitive_tag_set_needs_exact_tag():
    model = tagger.train([[("a", "ng"), ("b", "Ng")]])
    assert model.with_lexicon({"a": "Ng"}).tag(["a"]) == [("a", "Ng")]
    with pytest.raises(InputError, match="no tag 'NG'"):
        model.with_lexicon({"a": "NG"})


@pytest.mark.parametrize(
    "entries",
    [{"a": []}, {"a": None}, {"a": ""}, {"a": [1]}, {1: "X"}, {" ": "X"}, {"a" * 1001: "X"}],
)
def test_train_malformed_lexicon_entry_raises(entries):
    with pytest.raises(InputError, match="the lexicon's entry"):
        tagger.train(lexicon=entries)


@pytest.mark.parametrize(
    ("tags", "column", "tag_set"),
    [(["NOUN", "verb"], "upos", ("NOUN", "VERB")), (["n", "v"], "xpos", ("n", "v"))],
)
def test_train_lexicon_only_infers_column(tags, column, tag_set):
    model = tagger.train(lexicon={"bank": tags})
    assert (model.columns, model.tag_set()) == ((column,), tag_set)


@pytest.fixture
def add_dictionary(tmp_path):
    def add_dictionary(model, *lines):
        (tmp_path / "dict.txt").write_text("\n".join(lines), "utf-8")
        return model.with_lexicon(tmp_path / "dict.txt")

    return add_dictionary


def test_with_lexicon_unmapped_jieba_tag_warns_once(zh, add_dictionary, caplog):
    model = add_dictionary(zh, "云计算 5 zg", "王小明 2 nr", "李小红 3 zg")
    assert list(get_tags_by_word(model, "王小明喜欢云计算。")) == ["王小明", "喜欢", "云计算", "。"]
    assert caplog.text.count("zg") == 1
    assert "nr" not in caplog.text


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("和服 3 n", "产品和服务都很好。"),
        ("创新办 3 i", "我们要创新办法。"),
        ("人参 5 n", "有人参加了比赛。"),
        ("的士 3", "这里的士兵很多。"),
        ("中国人 10", "中国人民银行降息了。"),
        ("家的 2", "这是我们家的猫。"),
        ("A股 3 n", "他卖掉了A股份。"),
        ("云计算 0", "我喜欢云计算。"),
    ],
)
def test_with_lexicon_frequency_does_not_override_context(zh, add_dictionary, line, text):
    assert get_tags_by_word(add_dictionary(zh, line), text) == get_tags_by_word(zh, text)


@pytest.mark.parametrize(
    ("line", "text", "expected"),
    [
        ("和服 3 n", "她穿着和服。", "和服"),
        ("台积电 10 nt", "台积电发布了财报。", "台积电"),
        ("创新办 3 i", "他是创新办主任。", "创新办"),
        ("云计算 5", "我喜歡雲計算。", "雲計算"),
        ("云计算\t5", "我喜欢云计算。", "云计算"),
        ("拼多多 1", "她在拼多多买水果。", "拼多多"),
        ("自然语言处理 2", "他研究自然语言处理。", "自然语言处理"),
        ("Type-C接口 3 n", "这是Type-C接口。", "Type-C接口"),
        ("台中 5\nEdu Trust认证 2000", "学校通过了Edu Trust认证。", "Edu Trust认证"),
        ("C++ 3 nz", "他会C++和别的语言。", "C++"),
    ],
)
def test_with_lexicon_frequency_keeps_word_whole(zh, add_dictionary, line, text, expected):
    assert expected in get_tags_by_word(add_dictionary(zh, line), text)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["数据分析 500", "分析平台 2"], "数据分析"),
        (["数据分析 2", "分析平台 500"], "分析平台"),
        (["数据分析 500", "数据分析平台 2"], "数据分析平台"),
    ],
)
def test_with_lexicon_overlapping_entries_most_probable_wins(zh, add_dictionary, lines, expected):
    assert expected in get_tags_by_word(add_dictionary(zh, *lines), "这是数据分析平台。")


def test_with_lexicon_later_entry_replaces_frequency(zh, add_dictionary):
    protected = add_dictionary(add_dictionary(zh, "和服 3 n"), "和服 n")
    assert "和服" in get_tags_by_word(protected, "产品和服务都很好。")
    assert "服务" in get_tags_by_word(add_dictionary(protected, "和服 3 n"), "产品和服务都很好。")


def test_with_lexicon_frequency_without_segmenter_protects_word(en, add_dictionary):
    actual = get_tags_by_word(add_dictionary(en, "e-ink 5 n"), "We sell e-ink today.")
    assert actual["e-ink"] == "NOUN"


@pytest.mark.parametrize(
    ("tag", "expected"), [("nt", {"PROPN"}), ("a", {"ADJ"}), ("vn", {"NOUN", "VERB"})]
)
def test_with_lexicon_jieba_tag_maps_to_upos(zh, add_dictionary, tag, expected):
    model = add_dictionary(zh, f"台积电 10 {tag}")
    assert set(model.probabilities(["台积电", "很", "大"])[0]) <= expected


def test_with_lexicon_model_with_jieba_tags_uses_them(add_dictionary):
    model = tagger.train([[("北京", "ns"), ("有", "v"), ("公司", "nt")]])
    assert add_dictionary(model, "台积电 10 nt").tag(["台积电"]) == [("台积电", "nt")]


def test_with_lexicon_frequencies_survive_copies_and_training(zh, add_dictionary, tmp_path):
    model = add_dictionary(zh, "和服 3 n", "云计算 5 nt")
    model.save(tmp_path / "m")
    loaded = tagger.load(tmp_path / "m")
    trained = tagger.train([[("我们", "PRON"), ("喜欢", "VERB"), ("。", "PUNCT")]], base=loaded)
    for derived in loaded, pickle.loads(pickle.dumps(model)), trained:
        actual = get_tags_by_word(derived, "云计算产品和服务都很好。")
        assert list(actual)[:4] == ["云计算", "产品", "和", "服务"]
        assert actual["云计算"] == "PROPN"


def test_map_jieba_tag_matches_manual():
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text("utf-8")
    table = manual.split("| jieba | UPOS |\n|---|---|\n")[1].split("\n\n")[0]
    for row in table.splitlines():
        for tag in re.findall("[a-z]+", row):
            assert map_jieba_tag(tag) == tuple(re.findall("[A-Z]+", row))
