"""Tokenization: running text to sentences and words with offsets, by the conventions of a corpus.

Terms:
    character code: A character's normalized lowercase code point and its kind, in one integer.
    pretoken: A span that is never split: a run of letters or digits, any other grapheme, an
        address, markup, a date or a protected token.
    token: One or more consecutive pretokens.
    word: What is tagged. A token is one word, except that a multiword token is several, as "don't"
        is "do" and "n't".
    unit: A token that a segmenter may join to its neighbors: a character of an unspaced script such
        as Chinese, or a syllable of Vietnamese.
    kind: A character's class in `tagger.core.characters`, such as `UPPER` or `DIGIT`.
    gap: The position between two pretokens, tokens or units, and the type of whitespace there.
    shape: The class of a pretoken, such as `TITLECASE` or `NUMBER`. A token has the shape of its
        first pretoken, and is "compound" if it has more than one.
    key: The hash of a normalized lowercase string.
    general rule: A language-independent class of candidate boundaries, with a prior weight.
    multiword rule: A learned split of a token or affix into words, unrelated to general rules.
    stop: Terminal punctuation, such as "." or "?".
    protected token: A string, usually from a lexicon, that is always one token and one word.
    weighted word: A lexicon entry with a frequency, which is one token where the context allows.
    sentence starter: A word that is usually capitalized only at the start of a sentence.
    common word: A word that is usually lowercase within a sentence, unlike a name.
    trailing marker: A footnote marker or a dash that is attached after a stop.
    gold labels: For each character of a training text, flags for the boundaries before it.

Modules for inference:
    tokenizer: `Tokenizer`, the entry point, and its serialization.
    character_codes: Text to character codes.
    scanner: The kernels that run token, sentence and multiword detection over a text.
    whitespace: The types of gap.
    pretokenizer: Character codes to pretokens.
    protected_tokens: The lookup of protected tokens.
    token_boundaries: Pretokens to tokens.
    period_exceptions: Letters that are not initials, and abbreviations before numbers.
    trailing_markers: The footnote markers and dashes after a stop.
    word_classes: The lookup of sentence starters, frequent words and common words.
    sentence_boundaries: Tokens to sentences.
    list_markers: The markers of list items, which may start sentences.
    multiword: Multiword tokens to words.
    classifier: The linear classifier that predicts each type of boundary.
    segmenter: Units to tokens, with an HMM.
    gap_model: The segmenter's scores for the gaps between units.
    weighted_words: The effect of weighted words on those scores.

Modules for training:
    trainer: `TokenizerTrainer`, the entry point.
    gold_labels: The flags that mark gold boundaries.
    training_text: A corpus to running text with gold labels.
    detokenizer: Conventional spacing for a corpus that records none.
    multiword_trainer: A corpus's multiword tokens to rules.
"""
