"""Model card metadata for the bundled models. NOTICE.md has the same credits, with links."""

_CC_BY_SA_NOTICE = "CC BY-SA 4.0, as its treebank is. Commercial use is allowed."

ENGLISH = {
    "title": "en: English, with UD's tags (UPOS), the Penn Treebank's (XPOS), features and lemmas",
    "language": "en",
    "data": [
        "UD English-EWT, train split (CC BY-SA 4.0), annotated by Silveira, Dozat, de Marneffe, "
        "Bowman, Connor, Bauer, Manning, Schuster, Schneider and others. Copyright 2013-2021 the "
        "Board of Trustees of the Leland Stanford Junior University.",
        "6.7 million words of public text, with model-labelled tags from RoBERTa (MIT; Liu and "
        "others) fine-tuned on that train split. Nobody checked those tags.",
        "That text is from MASC (Ide and others), WordNet's examples (Princeton University), "
        "Common Voice (Mozilla), Tatoeba's contributors, GoEmotions (Demszky and others), "
        "Emerging Entities "
        "(Derczynski and others), the Broad Twitter Corpus (Derczynski, Bontcheva, Roberts), "
        "Wikipedia through GAP and WikiSplit, OneStopEnglish (Vajjala, Lučić), NTREX (Microsoft), "
        "headlines (Chakraborty and others), Query Wellformedness and Disfl-QA (Google), CLINC150 "
        "(Larson and others), Banking77 (PolyAI), Grade School Math (OpenAI), PIQA (Bisk and "
        "others), Public Domain Recipes, MedQuAD (Ben Abacha, Demner-Fushman), College Success "
        "(OpenStax), Python's PEPs and tldr-pages. NOTICE.md has each one's licence.",
        "WordNet 3.0 (WordNet licence), copyright 2006 Princeton University, for lemmas.",
    ],
    "licence": [_CC_BY_SA_NOTICE],
}
CHINESE = {
    "title": "zh: Chinese, with UD's tags (UPOS) and the GSD treebank's (XPOS)",
    "language": "zh",
    "data": [
        "UD Chinese-GSDSimp r2.5 (CC BY-SA 4.0), by Qi and Yasuoka, from Chinese-GSD by Shen, "
        "McDonald, Zeman and Qi. The train split is a rebuilt one: words from UniversalNER's copy "
        "of GSDSimp, and tags from Chinese-GSD r1.4, converted to r2.5's UPOS.",
        "3.5 million words of public text, with model-labelled words and tags from Chinese BERT "
        "(Apache 2.0; Devlin and others) fine-tuned on that train split. Nobody checked them.",
        "That text is from Common Voice (Mozilla), Tatoeba's contributors, NTREX (Microsoft), "
        "tldr-pages, Wikipedia through CMRC 2018, XQuAD, DRCD (Delta Electronics) and ITN-corpus, "
        "KdConv and CrossWOZ (Tsinghua CoAI), HowToCook, ASAP (Bu and others), VitaBench "
        "(Meituan), TICO-19, MKQA (Longpre and others), HowToLiveBetter (刘宇航), Open Source "
        "Guides (GitHub and contributors), cs-self-learning (Yinmin Zhong and contributors), Ant "
        "Design (Ant UED), and China's laws, regulations, court cases and State Council reports. "
        "NOTICE.md has each one's licence.",
        "The dictionary of jieba (MIT), copyright 2013 Sun Junyi: its words, frequencies and tags, "
        "as evidence for the segmenter and the tagger.",
    ],
    "licence": [_CC_BY_SA_NOTICE],
}
