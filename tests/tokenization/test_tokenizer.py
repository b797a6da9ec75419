import pickle
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.serialization.validation import CorruptModelError
from tagger.tokenization.sentence_boundaries import MAX_SENTENCE_LENGTH
from tagger.tokenization.tokenizer import TEXT_SEPARATOR, Tokenizer

DEFAULT = Tokenizer.create_default()
GRAPHEMES = [
    *("👍🏽", "🇵🇹", "👩\u200d👩\u200d👧", "1\ufe0f\u20e3", "❤\ufe0f", "q\u0323\u0307", "น้ำ", "ｶﾞ"),
    *("\u1112\u1161\u11ab", "e\u0301", "!\u0301", "ក្ម"),
]
FRAGMENTS = [
    *GRAPHEMES,
    *("do", "DO", "à", "a\u0300", "don't", "-se", "Av", "The", "www", "com", "http://", "000", "7"),
    *("&amp;", "&#39;", "&nbsp;", "&eacute;", "&#10;", "[1]", "--", "_"),
    *" \n\t\u00a0\u2028.,!?'\"“”()-@/:%我们喜欢。",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


@pytest.fixture(
    params=["default", "toy_tokenizer", "toy_chinese_tokenizer", "protected"], scope="module"
)
def tokenizer(request):
    if request.param == "protected":
        return request.getfixturevalue("toy_tokenizer").with_protected_tokens(
            ["do do", "7.", "(!", "我们", "e.", "-"]
        )
    return DEFAULT if request.param == "default" else request.getfixturevalue(request.param)


def get_spans(tokenized):
    surface = tokenized.surface
    return list(dict.fromkeys(zip(surface.starts.tolist(), surface.ends.tolist(), strict=True)))


def get_visible_chars(text):
    return [
        char
        for char in text
        if not char.isspace() and unicodedata.category(char) != "Cc" and char not in "\ufeff\u200b"
    ]


@given(text=TEXTS | st.text(), lines=st.booleans())
def test_tokenize_text_any_text_puts_every_character_in_one_token(tokenizer, text, lines):
    tokenized = tokenizer.tokenize_text(text, lines)
    tokens = [text[start:end] for start, end in get_spans(tokenized)]
    assert get_visible_chars("".join(tokens)) == get_visible_chars(text)
    assert all(token and token == token.strip() for token in tokens + tokenized.batch.words())
    bounds = tokenized.batch.sentences.tolist()
    assert (bounds[0], bounds[-1]) == (0, tokenized.batch.word_count)
    assert all(
        start < end and not tokenized.surface.continues[start] for start, end in pairwise(bounds)
    )


@given(fragments=st.lists(st.sampled_from(FRAGMENTS), max_size=20))
def test_tokenize_text_graphemes_are_not_split(tokenizer, fragments):
    boundaries = {
        offset for span in get_spans(tokenizer.tokenize_text("".join(fragments))) for offset in span
    }
    ends = np.cumsum([len(fragment) for fragment in fragments])
    for fragment, end in zip(fragments, ends, strict=True):
        if fragment in GRAPHEMES:
            assert not boundaries & set(range(end - len(fragment) + 1, end))


@given(text=TEXTS)
def test_tokenize_text_nfd_matches_nfc(tokenizer, format_words, text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert unicodedata.normalize("NFC", format_words(tokenizer, decomposed)) == format_words(
        tokenizer, composed
    )


@given(text=TEXTS)
def test_tokenize_text_any_text_words_match_offsets(text):
    tokenized = DEFAULT.tokenize_text(text)
    assert tokenized.batch.words() == [text[start:end] for start, end in get_spans(tokenized)]


@given(texts=st.lists(TEXTS, max_size=4))
def test_tokenize_texts_several_texts_match_separate_calls(tokenizer, texts):
    tokenized, first_sentences = tokenizer.tokenize_texts(texts)
    sentences = tokenized.batch.by_sentence(tokenized.batch.words())
    assert tokenized.surface.text == TEXT_SEPARATOR.join(texts)
    for text, (first, end) in zip(texts, pairwise(first_sentences), strict=True):
        expected = tokenizer.tokenize_text(text).batch
        assert sentences[first:end] == expected.by_sentence(expected.words())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" \n\t\x00 ", ""),
        ("“Shut the gate.” Nobody moved.", "“ Shut the gate . ” ¶ Nobody moved ."),
        ("“Why?” she asked.", "“ Why ? ” she asked ."),
        ("She said no. We left.", "She said no . ¶ We left ."),
        (
            "Pack fruit, e.g. pears, for Dr. Lee. Go.",
            "Pack fruit , e.g. pears , for Dr. Lee . ¶ Go .",
        ),
        ("Ask Prof. J. Ames (see Fig. 2).", "Ask Prof. J. Ames ( see Fig. 2 ) ."),
        ("It is 3.5 km at 10:30... Really?!", "It is 3.5 km at 10:30 ... ¶ Really ?!"),
        ("Notes\n\nThe ferry leaves the\nharbour.", "Notes ¶ The ferry leaves the harbour ."),
        ("Notes\r\n \r\nThe ferry\r\nleaves", "Notes ¶ The ferry leaves"),
        ("one\ttwo\u00a0three\u2028four\x1bfive", "one two three four five"),
        (
            "It fell.[7][a] Rain came.12 Then sun.",
            "It fell . [ 7 ] [ a ] ¶ Rain came . 12 ¶ Then sun .",
        ),
        ("It fell.² Rain came.--Then sun.", "It fell . ² ¶ Rain came . -- ¶ Then sun ."),
        ("It fell .Rain came to .NET and .txt", "It fell . ¶ Rain came to .NET and .txt"),
        ("Read Deut. 6:4 and v2.0 Beta", "Read Deut. 6:4 and v2.0 Beta"),
        ("下雨了。[1]我们走了。", "下雨了 。 [ 1 ] ¶ 我们走了 。"),
        ("वह आया। हम गए।", "वह आया । ¶ हम गए ।"),
        ("🇵🇹🇧🇷👍🏽", "🇵🇹 🇧🇷 👍🏽"),
    ],
)
def test_tokenize_text_untrained_applies_general_rules(format_words, text, expected):
    assert format_words(DEFAULT, text) == expected


@pytest.mark.parametrize(
    "address",
    [
        *("https://example.org/a-b?x=1", "desk@example.org", "www.example.de", "example.com/a.b"),
        *("o'neil.k+news@mail.example.co.uk", "https://example.org/wiki/Mole_(unit)"),
        *("HTTP://EXAMPLE.ORG:80/~A#B", "https://example.org/do/don't-se", "mailto:a@example.org"),
    ],
)
@pytest.mark.parametrize(
    "template", ["See ({}), or", "To {}.", "<{}>", "“{}”?", "见{}。好", "a:{}, b"]
)
def test_tokenize_text_address_is_one_token(tokenizer, address, template):
    assert address in tokenizer.tokenize_text(template.format(address)).batch.words()


def test_tokenize_text_with_lines_makes_one_sentence_per_line(format_words):
    text = "Notes\n\nThe ferry leaves. Or\u2028not\r\nat noon."
    assert (
        format_words(DEFAULT, text, lines=True) == "Notes ¶ The ferry leaves . Or not ¶ at noon ."
    )
    assert DEFAULT.tokenize_text("word " * 3000, lines=True).batch.sentence_count == 1


def test_tokenize_text_blank_line_starts_paragraph():
    assert DEFAULT.tokenize_text("One. Two.\n\nThree.\nFour.").paragraphs.tolist() == [0, 2]


@pytest.mark.parametrize(
    "fragment", ["7.", "ha", "word ", "我", "a@", "(", ".", "a-", "www.", '" ', ".[1]", "[.", ".--"]
)
def test_tokenize_text_long_repetition_limits_sentence_length(tokenizer, fragment):
    text = fragment * 100_000
    tokenized = tokenizer.tokenize_text(text)
    assert sum(end - start for start, end in get_spans(tokenized)) == len(text.replace(" ", ""))
    assert np.diff(tokenized.batch.sentences).max() <= MAX_SENTENCE_LENGTH


@pytest.mark.parametrize(
    "text",
    ["Dr. Lee said “no.” We left (early). Why? " * 400, "word " * 2500, "我们喜欢看书。" * 900],
    ids=["prose", "no stops", "unspaced"],
)
def test_find_chunk_end_long_text_preserves_tokenization(tokenizer, format_words, text):
    offset = tokenizer.find_chunk_end(text[:-3])
    assert len(text) // 3 < offset < len(text)
    assert (
        f"{format_words(tokenizer, text[:offset])} ¶ {format_words(tokenizer, text[offset:])}"
        == format_words(tokenizer, text)
    )


def test_find_chunk_end_single_sentence_returns_last_token_or_length():
    assert DEFAULT.find_chunk_end("two words") == 4
    assert DEFAULT.find_chunk_end("ha" * 5000) == 10_000
    assert DEFAULT.find_chunk_end("   ") == 3


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        ("C++", "Use C++, not C.", "Use C++ , not C ."),
        ("New York", "In New York. New Yorkers", "In New_York . ¶ New Yorkers"),
        ("Yahoo! Mail", "Open Yahoo! Mail now", "Open Yahoo!_Mail now"),
        ("do", "casa do avô", "casa do avô"),
        ("don't", "We don’t", "We don’t"),
        ("Ann", "Ann's", "Ann 's"),
        ("3.5", "3.5 3.55 3.5.1", "3.5 3.55 3.5.1"),
        ("cafe\u0301 com leite", "um café com leite", "um café_com_leite"),
    ],
)
def test_tokenize_text_protected_tokens_are_not_split(
    toy_tokenizer, format_words, entry, text, expected
):
    assert (
        format_words(toy_tokenizer.with_protected_tokens([entry, "other/entry"]), text) == expected
    )


def test_tokenizer_serialization_round_trip_preserves_output(tokenizer, format_words):
    text = "We don't do do it. 我们喜欢看书。"
    for copy in (
        Tokenizer.from_sections(tokenizer.to_sections()),
        pickle.loads(pickle.dumps(tokenizer)),
    ):
        assert format_words(copy, text) == format_words(tokenizer, text)
    assert all(name.startswith("text") for name in tokenizer.to_sections())


@pytest.mark.parametrize(
    "corrupt_array", [None, lambda array: array.astype(np.float64), lambda array: array[None, None]]
)
def test_from_sections_missing_or_corrupt_array_raises(toy_tokenizer, corrupt_array):
    for name in ("weights", "openers"):
        sections = toy_tokenizer.to_sections()
        array = sections["text"].pop(name)
        if corrupt_array:
            sections["text"][name] = corrupt_array(array)
        with pytest.raises(CorruptModelError):
            Tokenizer.from_sections(sections)


@pytest.mark.parametrize(
    "rules", ['[["do",false,["de"]]]', '[["do",false,["","do"]]]', "[[1,true,[2,3]]]", "3", "["]
)
def test_from_sections_invalid_rules_raises(rules):
    sections = DEFAULT.to_sections()
    sections["text"]["lists"] = np.frombuffer(f'{{"rules":{rules},"kept":[]}}'.encode(), np.uint8)
    with pytest.raises(CorruptModelError):
        Tokenizer.from_sections(sections)


@pytest.mark.parametrize(
    ("name", "array", "expected"),
    [
        ("weights", np.zeros(310, np.int16), "text/weights has 310 items, expected 524352"),
        ("openers", np.array([-1], np.int64), "text/openers has a value outside"),
        ("stems", np.array([[-1], [1]], np.int64), "text/stems has a value outside"),
    ],
)
def test_from_sections_invalid_array_names_field(name, array, expected):
    sections = DEFAULT.to_sections()
    sections["text"][name] = array
    with pytest.raises(CorruptModelError) as error:
        Tokenizer.from_sections(sections)
    assert expected in error.value.args[0]


def test_tokenize_text_concurrent_calls_match_serial_calls(tokenizer, format_words):
    texts = [f"We don't have {index}. 他们喜欢看电影。" * 200 for index in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(format_words, [tokenizer] * 12, texts)) == [
            format_words(tokenizer, text) for text in texts
        ]


def test_tokenize_text_long_run_of_marks_is_one_token():
    word = "e" + "\u0301\u0323" * 200_000
    assert DEFAULT.tokenize_text(f"{word} ok").batch.words() == [word, "ok"]


@pytest.mark.parametrize(
    "token",
    ["#fail", "#covid19", "#a_b", "@united", "@_jo_99", "&amp;", "&#39;", "<br />", "</p>", "👍🏽"],
)
@pytest.mark.parametrize("template", ["{}", "So {}, yes", "({})", "ok!{}!", "{0}{0}", "好{}。"])
def test_tokenize_text_markup_or_emoji_is_one_token(tokenizer, token, template):
    if token[0] != "@" or template != "{0}{0}":  # That combination is an email address.
        assert token in tokenizer.tokenize_text(template.format(token)).batch.words()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He _may_ fall.", "He _ may _ fall ."),
        ("It is *very* good", "It is * very * good"),
        ("It is **very good**, yes", "It is ** very good ** , yes"),
        ("(_snake_case_)", "( _ snake_case _ )"),
        ("Call __init__ or my_own_name", "Call __init__ or my_own_name"),
    ],
)
def test_tokenize_text_emphasis_marks_are_separate_tokens(tokenizer, text, expected):
    assert tokenizer.tokenize_text(text).batch.words() == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He said &quot;stop.&quot; We did.", "He said &quot; stop . &quot; ¶ We did ."),
        ("It ended.&nbsp;We left.", "It ended . &nbsp; ¶ We left ."),
        ("Ask Dr.&nbsp;Lee&#10;&#10;now", "Ask Dr. &nbsp; Lee &#10; &#10; now"),
        ("One\n\n&nbsp;\n\nTwo", "One ¶ &nbsp; ¶ Two"),
        ("a caf&eacute; at AT&amp;T", "a caf&eacute; at AT&amp;T"),
        ("cafe\u0301 &lt; th&eacute;", "cafe\u0301 &lt; th&eacute;"),
        ("It is R&D; ask", "It is R&D ; ask"),
    ],
)
def test_tokenize_text_references_act_as_their_characters(format_words, text, expected):
    assert format_words(DEFAULT, text) == expected


def test_tokenize_text_reference_in_rewritten_token_keeps_token_offsets(toy_tokenizer):
    tokenized = toy_tokenizer.tokenize_text("Ele foi &agrave; casa")
    assert tokenized.batch.words() == ["Ele", "foi", "a", "a", "casa"]
    assert get_spans(tokenized) == [(0, 3), (4, 7), (8, 16), (17, 21)]


@pytest.mark.parametrize("gap", ["\n", " \r\n  "])
def test_tokenize_text_line_wrapped_protected_token_is_one_token(gap):
    text = f"In New{gap}York now\n\nNew\n\nYork"
    tokenized = DEFAULT.with_protected_tokens(["New York"]).tokenize_text(text)
    assert tokenized.batch.words() == ["In", "New York", "now", "New", "York"]
    assert [text[start:end] for start, end in get_spans(tokenized)] == [
        "In",
        f"New{gap}York",
        "now",
        "New",
        "York",
    ]


@pytest.mark.parametrize("width", [1, 2, 3, 7])
def test_tokenize_text_line_wrapped_chinese_matches_unwrapped(
    toy_chinese_tokenizer, format_words, width
):
    text = "他们在图书馆学习汉语。老师说：“我们喜欢看电影。”他们也喜欢。"
    wrapped = "\r\n".join(text[start : start + width] for start in range(0, len(text), width))
    assert format_words(toy_chinese_tokenizer, wrapped) == format_words(toy_chinese_tokenizer, text)
    tokenized = toy_chinese_tokenizer.tokenize_text(wrapped)
    assert [
        "".join(wrapped[start:end].split()) for start, end in get_spans(tokenized)
    ] == tokenized.batch.words()


def test_tokenize_text_date_in_chinese_is_one_token(toy_chinese_tokenizer):
    assert (
        "2021-03-18"
        in toy_chinese_tokenizer.tokenize_text("他们在2021-03-18\n学习。").batch.words()
    )
    assert (
        "2021/3/18" in toy_chinese_tokenizer.tokenize_text("他们在20\n21/3/18学习。").batch.words()
    )


@pytest.mark.parametrize("word", ["cafe\u0301", "\u212bngstrom", "\u1112\u1161\u11ab", "café"])
def test_tokenize_text_one_nfd_word_in_long_text_is_normalized(word):
    tokenizer = DEFAULT.with_protected_tokens([f"{word} bar"])
    assert (
        tokenizer.tokenize_text("“so” " * 2000 + f"{word} bar").batch.words()[-1] == f"{word} bar"
    )
