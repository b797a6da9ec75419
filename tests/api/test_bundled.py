"""Regression tests of the bundled models on informal sentences."""

import pytest


def tag_tokens(model, text):
    return [token for sentence in model.tag_text(text) for token in sentence]


@pytest.mark.parametrize(
    ("text", "word", "upos"),
    [
        ("Does the heater work?", "work", "VERB"),
        ("Season with salt.", "Season", "VERB"),
        ("Pack fruit for the trip.", "Pack", "VERB"),
        ("I can't bank on the bank.", "bank", "VERB"),
        ("Janet will back the bill.", "back", "VERB"),
        ("The kettle sang.", "sang", "VERB"),
        ("Council backs new bridge", "backs", "VERB"),
        ("He kicked an empty tin can.", "can", "NOUN"),
        ("kitchen", "kitchen", "NOUN"),
        ("onion", "onion", "NOUN"),
        ("ladder", "ladder", "NOUN"),
        ("@united my bag is lost", "@united", "PROPN"),
        ("that was a #fail", "#fail", "PROPN"),
        ("I love it 😍", "😍", "SYM"),
        ("🦥 is me", "🦥", "SYM"),
        ("He _may_ fall in love.", "may", "AUX"),
        ("Our IT lead is away.", "lead", "NOUN"),
    ],
)
def test_en_informal_text_predicts_upos(en, text, word, upos):
    assert next(token.upos for token in tag_tokens(en, text) if token.text == word) == upos


@pytest.mark.parametrize(
    ("text", "word", "upos"),
    [
        ("Does this bus stop near the museum?", "stop", "VERB"),
        ("Does the hotel offer parking?", "offer", "VERB"),
        ("Did your plan change?", "change", "VERB"),
        ("Does the train stop at the airport?", "stop", "VERB"),
        ("Did the price drop last week?", "drop", "VERB"),
        ("Does your phone charge overnight?", "charge", "VERB"),
        ("Did the meeting start on time?", "start", "VERB"),
        ("Does this jacket match my shoes?", "match", "VERB"),
        ("Will the store open tomorrow?", "open", "VERB"),
        ("Turn left and park behind the bank.", "park", "VERB"),
        ("Go upstairs and check behind the door.", "check", "VERB"),
        ("Drain the pasta and place in a bowl.", "place", "VERB"),
        ("Wait until the screen flashes.", "flashes", "VERB"),
        ("Wait until the light changes.", "changes", "VERB"),
        ("Stir until the sauce boils.", "boils", "VERB"),
        ("Shares fall after profits drop", "drop", "VERB"),
        ("Flights resume as storm passes", "passes", "VERB"),
        ("What this town needs is hope.", "hope", "NOUN"),
        ("All she wants is respect.", "respect", "NOUN"),
        ("They will increase their ad spend.", "spend", "NOUN"),
        ("We should cut our marketing spend.", "spend", "NOUN"),
        ("They doubled their monthly pay.", "pay", "NOUN"),
        ("Storm batters coast", "Storm", "NOUN"),
        ("Flood destroys bridge", "Flood", "NOUN"),
        ("Fire damages school", "Fire", "NOUN"),
    ],
)
def test_en_long_range_ambiguity_predicts_upos(en, text, word, upos):
    assert next(token.upos for token in tag_tokens(en, text) if token.text == word) == upos


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("I can't go", "I can not go"),
        ("She saw a saw", "she see a saw"),
        ("It's John's", "it be John 's"),
        ("The geese felt better", "the goose feel good"),
        ("He glorped the wugs", "he glorp the wug"),
        ("Robert flew to london", "Robert fly to London"),
    ],
)
def test_en_inflected_words_are_lemmatized(en, text, lemmas):
    assert [token.lemma for token in tag_tokens(en, text)] == lemmas.split()


def test_en_upos_and_xpos_agree_on_verbs(en, samples):
    tokens = tag_tokens(en, (samples / "untagged.txt").read_text() + " lol gonna txt u 2nite ok")
    for token in tokens:
        assert (token.upos in ("VERB", "AUX")) == token.xpos.startswith(("VB", "MD"))


def test_zh_informal_text_tags_verbs(zh):
    actual = [(token.text, token.upos) for token in tag_tokens(zh, "她在工作上犯了错。他说的对。")]
    assert {("犯", "VERB"), ("说", "VERB")} <= set(actual)
