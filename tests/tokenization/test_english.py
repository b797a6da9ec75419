"""The English model's tokenizer, as its recipe trains it."""

import pytest


@pytest.mark.parametrize(
    "expected",
    [
        "Okoro et al. found a gap.",
        "Okoro et al. (2011) found a gap.",
        "The court cited Harlow v. Brennick in its ruling.",
        "The mill (it shut last year.) stands by the weir.",
        '"The pump is fixed." he said.',
        "He wrote 'All is well.' and signed it.",
        'He wrote, "All is well." ‖Nobody believed it.',
        "The lab temp. rose overnight.",
        "Ask Nora T. Whitfield about it.",
        "The map is on p. 81. ‖Copy it.",
        "Did Ravi and co. come by?",
        "Try Ravi and co. ‖They have a van.",
        "She joined Hale, Voss & Co. in June.",
        "She joined Hale, Voss & Co. ‖It suited her.",
        "St. Anne's School is on 9th st. by the park.",
        "We climbed Mt. Kenya in a week.",
        "Here is Sam Cole Jr.'s coat.",
        "He grew up in the U.K. ‖Where did you?",
        "They sued the U.S. Government in March.",
        "It took the U.S. over 30 years.",
        "At 6 a.m. Mrs. Dunn fed the hens.",
        "The fare is $12.50. ‖It was less before.",
        "Call N°. 4410.27. ‖Then wait.",
        "He left Wham! for a solo career.",
        "They are taller than I. ‖Have you met Karl I. Berg yet?",
        "Really?! ‖That was quick.",
        "Well . . . I suppose so.",
        "It was sort of ... well, odd.",
        "The rest is lost . . . . ‖Nobody knows why.",
        "The rest is lost. ‖. . . A copy turned up later.",
        "I did try.... ‖He would not listen.",
        '"The tide [...] turned at noon [...]" (Okoro 12).',
        "She wrote, “Wait, wait. . . .”",
        "Bring these: 1. a torch, 2. a rope and 3. a map.",
        "Bring these: 1. A torch, 2. A rope. ‖Then go.",
        "1. Wash the jars\n‖2. Boil the fruit\n‖3. Seal the lids",
        "Steps:\n‖1) wash the jars\n‖2) boil the fruit\n‖Then we ate.",
        "Shopping\n‖- milk\n‖- brown eggs\n‖- tea",
        "* Wash the jars\n‖* Boil the fruit",
        "(i) wash the jars\n‖(ii) boil the fruit",
        "A. Wash the jars\n‖B. Boil the fruit",
        "1. Turn to page 2. ‖Read it\n‖2. Close the book",
        "1.) Wash the jars ‖2.) Boil the fruit",
        "1. Wash the jars. ‖2. Boil the fruit.",
        "a. Wash the jars ‖b. Boil the fruit ‖c. Seal the lids",
        "• 4. Wash the jars ‖• 5. Boil the fruit",
        "⁃4. Wash the jars ‖⁃5. Boil the fruit",
        "The total came to\n25. ‖Then we paid.",
        "It was late\n- far too late - to call.",
        "We won! 🎉 ‖See you there.",
        "At 11:30 AM we set off for Lyon.",
        "Thanks, Priya. ‖It works.",
        "_Stop._ ‖He froze.",
        "Thanks @united for the help with #baggage today.",
    ],
)
def test_tokenize_text_english_finds_sentence_boundaries(
    recipe_tokenizer, mark_sentences, expected
):
    assert mark_sentences(recipe_tokenizer, expected.replace("‖", "")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She doesn´t know.", "She does n´t know ."),
        ("She doesn`t know.", "She does n`t know ."),
        ("Wait 'til noon and feed 'em.", "Wait 'til noon and feed 'em ."),
        ("Wait ’til noon, ’cause it's hot.", "Wait ’til noon , ’cause it 's hot ."),
        ("The word 'empty' fits.", "The word ' empty ' fits ."),
        ("Okoro et al. cite Harlow v. Brennick.", "Okoro et al. cite Harlow v. Brennick ."),
        ("It is @united's fault", "It is @united 's fault"),
    ],
)
def test_tokenize_text_english_finds_words(recipe_tokenizer, format_words, text, expected):
    assert format_words(recipe_tokenizer, text) == expected
