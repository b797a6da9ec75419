"""The English tokenizer, trained on EWT's train split and synthetic examples of rare cases.

The templates were written by a model for this purpose. Each is filled with each abbreviation of
its group, so that the classifier learns both the abbreviations and the contexts.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from tagger.core.batch import Batch, Surface, Tokenized
from tagger.core.characters import to_code_points
from tagger.formats.corpus import read_corpus
from tagger.tokenization.sentence_boundaries import LIKELY_ABBREVIATION
from tagger.tokenization.tokenizer import Tokenizer
from tagger.tokenization.trainer import TokenizerTrainer

# Each template is a paragraph. | is a token boundary with no space, + a boundary inside a multiword
# token, and ¶ a sentence boundary.
# {0} is the abbreviation, and {next} is a sentence that starts with a sentence starter.
TEMPLATES = {
    # These come before a name, and never end a sentence.
    "Mr. Mrs. Ms. Dr. Drs. Prof. Rev. Fr. Gen. Gov. Sen. Rep. Pres. Capt. Col. Maj. Lt. Sgt. Cpl. "
    "Cmdr. Adm. Det. Insp. Supt. Atty. Hon. Mme. Mlle. Messrs. Mt. Ft. St. Ste. Asst. Assoc.": [
        "We wrote to {0} {name} last week|. ¶ {next}",
        "{0} {name} was not far away|.",
        "Nobody had heard of {0} {name}|.",
    ],
    "v. vs. cf. viz. e.g. i.e. esp. incl. feat.": [
        "They read about {name} {0} {other} in class|.",
        "The case of {other} {0} {name} was settled|. ¶ {next}",
        "It names several|, {0} the first two|.",
        "See {name} {0} United States|, and the notes on it|.",
    ],
    "A. B. C. D. E. F. G. H. J. K. L. M. N. O. P. R. S. T. V. W." + " I." * 10: [
        "The letter came from {name} {0} {other} on Monday|.",
        "Have you met {other} {0} {name}|?",
    ],
    # These nouns take a letter as a label, which is not an initial. {any} is any sentence.
    "plan Plan option vitamin Vitamin grade type class group team section Section Appendix exhibit "
    "Exhibit annex Annex figure Figure table Table part Part gate exit platform terminal Terminal "
    "row block building Building room wing zone level phase stage category model series Series "
    "unit point side letter key hepatitis drive route schedule Schedule form size version answer "
    "column line tier division variant sample": [
        "They settled on {0} {letter}|. ¶ {any}",
        "{name} had asked about {0} {letter}|. ¶ {any}",
        "It is the same as {0} {letter}|. ¶ {name} agreed|.",
    ],
    "in to is was or than got a an straight": ["It was said {0} {letter}|. ¶ {any}"] * 3,
    "A B X": ["It goes from {0} to {letter}|. ¶ {any}"] * 3,
    "War": ["It was built after World {0} I|. ¶ {any}"] * 3,
    # Each of these names is rare, so that the classifier learns the context and not the name.
    "Amara Bruno Carmen Dmitri Elena Farid Greta Hiro Ines Jonas Keiko Lucia Mateo Nadia Omar "
    "Priya Quentin Rosa Stefan Talia Umar Vera Wanda Ximena Yusuf Zofia Alma Boris Clara Dario "
    "Edith Felix Gilda Hugo Irene Jasper Karin Leon Mabel Nils Bill Frank Mark Rose Grace Guy "
    "Miles Hope Chase Pat Sue Art Ray Dawn Rob": [
        "They hired {0} {letter}. {name} for a year|.",
        "{0} {letter}. {surname} has not replied|.",
        "It is signed {0} {letter}. {other}",
        "We asked {0} (|{letter}. {name}|, {letter}. {other}|)|.",
    ],
    "by with and from met to of for thank asked named told author professor poet director said "
    "says writes but that when the as on at hired succeed nominated appointed president chairman "
    "judge analyst writer economist historian painter senator lawyer coach spokesman "
    "where were are include called name while if both director officer": [
        "It was {0} {letter}. {name} that day|.",
        "We know it was {0} {letter}. {letter}. {other}|.",
        "It went {0} {letter}. {name} in the end|.",
        "It was {0} {letter}. {name} {other} in the end|.",
    ],
    "by with and said met professor friend colleague student partner boss neighbor agent": [
        "It went {0} {letter}. {surname} in the end|.",
        "{letter}. {surname} wrote {0} hand|.",
    ],
    # These come before a number.
    "p. pp. No. no. Nos. Fig. fig. Figs. Vol. vol. Ch. ch. Chap. Sec. Art. Eq. Eqs. para. ca. c. "
    "approx. est. ext. Apt. Ste. Rm. Tel. op. Jan. Feb. Mar. Apr. Jun. Jul. Aug. Sep. Sept. Oct. "
    "Nov. Dec.": [
        "It is given as {0} {number} in the report|.",
        "Look it up (|{0} {number}|) first|.",
        "The note says {0} {number}|. ¶ {next}",
    ],
    "Tab. Tbl. Sect. Chap. Thm. Prop. Def. Lem. Cor. Ex. Alg. App. Ref. Refs. Reg. Par. Para. Pt. "
    "Bk. Ep. Op. Ver. Rte. Hwy. Rs. Stat. Res. Ord. Suppl.": [
        "It follows from {0} {number} that it holds|.",
        "See {0} {number} for the rest|.",
        "They are in {0} {number}.{number}|.",
        "{0} {number} shows how|.",
    ],
    "Gen. Exod. Lev. Num. Deut. Josh. Judg. Sam. Kgs. Chron. Neh. Esth. Ps. Pss. Prov. Eccl. "
    "Eccles. Isa. Jer. Lam. Ezek. Dan. Hos. Obad. Mic. Nah. Hab. Zeph. Hag. Zech. Mal. Matt. Mk. "
    "Lk. Jn. Rom. Cor. Gal. Eph. Phil. Col. Thess. Tim. Tit. Heb. Jas. Pet. Rev.": [
        "The text was {0} {number}:{minutes} that day|.",
        "Compare {0} {number}:{minutes}|, which is older|.",
        "We read from {0} {number} and left|.",
    ],
    # These are names, and the number starts a sentence.
    "Tom Ann Rome Paris Leeds Ohio Kate Dan Sam Matt Phil Tim Josh Monday Texas June": [
        "We heard from {0}|. ¶ {number} people came|.",
        "They left with {0}|. ¶ {number} days later it rained|.",
        "I spoke to {0}|. ¶ {year} was a good year|.",
        "We wrote to {0}|. ¶ {any}",
    ],
    "is was works would suits seems sounds am pm AM PM": [
        "I asked {name}|. ¶ 9:{minutes} {0} fine|."
    ]
    * 3,
    "noon home away there again today once last work school sea night": [
        "We stayed at {0}|. ¶ {number} hours later it ended|.",
        "They came {0}|. ¶ 9:{minutes} was too late|.",
        "By {0} we had {number}|. ¶ {any}",
    ]
    * 2,
    # These abbreviations keep their slash.
    "b/c w/o n/a c/o a/c 24/7 b/w": ["It was {0} so we left|.", "They wrote {0} on it|."] * 2,
    # EWT has a few of these as misspelled plurals, which are not split.
    "company family city country party baby lady friend parent kid dog area year week": [
        "It is the {0}+'s own fault|.",
        "We heard the {0}+'s story|.",
    ]
    * 2,
    # EWT has most of its addresses in signatures, where a sentence ends with them.
    "desk@example.org ann.lee@example.com www.example.org example.com Example.ORG notes.pdf": [
        "Write to {0} or call us|.",
        "Try {0} and tell me|.",
        "Type {0} in the box|.",
        "It is on {0} (|see above|) now|.",
    ],
    # These numbers end a sentence, and are not list markers.
    "1 2 3 4 5 12": [
        "It is in Table {0}|. ¶ {any}",
        "Go back to step {0}|. ¶ {any}",
        "It is due on June {0}|. ¶ {any}",
        "The answer was {0}|. ¶ {name} agreed|.",
    ],
    # A clitic attaches to any word, and to another clitic.
    "'re 've 'll 'd 'm": [
        "Where+{0} we now|?",
        "How+{0} it go|?",
        "The others+{0} come|.",
        "{name}+{0} be there|.",
    ],
    "should could would must might": ["They {0}+n't+'ve gone|.", "It {0}+'ve helped|."],
    "I you she they we": ["Then {0}+'d+'ve gone|."],
    "That What It Who Food Dad": ["{0}+'ve gone|.", "{0}+'ll do|.", "{0}+'d be fine|."],
    # These come after a name or a number, and may end a sentence.
    "Co. co. Inc. Ltd. Corp. Bros. Jr. Sr. Esq. Ph.D. M.D. St. st. Ave. ave. Rd. Blvd. Hwy. Sq. "
    "Dept. dept. Univ. Assn. govt. Calif. Fla. Conn. Ariz. Colo. Tenn. D.C. N.Y. etc.": [
        "We waited for {name} {0} until noon|.",
        "Is {name} and {0} on the list|?",
        "It all began with {name} {0} ¶ {next}",
        "They asked {other} & {0} ¶ {next}",
    ],
    "al.": [
        "{name} et {0} found no effect|.",
        "{name} et {0} (|{year}|) report the same|. ¶ {next}",
        "This follows {name} et {0} (|{year}|)|.",
        "As {name} et {0} [|{number}|] show|, it holds|.",
        "It is known (|{name} et {0}|, {year}|)|.",
        "It is known (|{name} et {0} {year}|)|.",
        "The method is due to {name} et {0} ¶ {next}",
    ]
    * 4,
    "a.m. p.m. A.M. P.M. ft. lb. lbs. oz. min. mins. hr. hrs. yr. yrs. sq. tsp. tbsp. gal. mi. "
    "B.C. A.D.": [
        "It was {number} {0} or so by then|.",
        "The log says {number} {0} ¶ {next}",
    ],
    "a.m. p.m.": [
        "At 7 {0} Dr. {name} opened the shop|.",
        "By 9 {0} Mrs. {name} had gone|.",
        "We meet at 10 {0} Monday in the hall|.",
        "The call is at 3 {0} Eastern time|.",
    ]
    * 2,
    "U.S. U.K. E.U. U.N. U.S.A. U.A.E.": [
        "She moved to the {0} ¶ {next}",
        "We have an office in the {0} ¶ {next}",
        "He was in the {0} for a year|.",
        "He wrote to the {0} {body} in May|.",
        "The {0} {body} has not replied|.",
        "She works for the {0} {body}|. ¶ {next}",
    ]
    * 3,
    # EWT has most of its times and dates in the headers of mail, where a sentence ends with them.
    "AM PM": [
        "At 10:30 {0} we left for the coast|.",
        "It opens at 9:15 {0} on weekdays|.",
        "Come by 4:45 {0} and ask for {name}|.",
        "By 11:20 {0} {name} had gone home|.",
        "The talk is at 2:30 {0} Friday in the hall|.",
        "We met {name} on 03/04/{year} at 8:00 {0} in town|.",
    ]
    * 4,
    "Thanks Hello Sorry Yes Well": ["{0}|, {name}|. ¶ {next}", "{0}|, {name}|!", "{0}|, I see|."]
    * 3,
    # These are whole words, though they look like abbreviations.
    "I": [
        "Nobody saw it but {name} and {0}|. ¶ {next}",
        "We were both there|, you and {0}|. ¶ {next}",
        "She is older than {0}|. ¶ {next}",
    ]
    * 6,
    "no art sec fig": ["The last word was {0}|. ¶ {next}", "She wrote {0}|. ¶ {name} left|."] * 2,
    # These apostrophes mark elision, and are not opening quotes.
    "'til 'till 'em 'cause 'cos 'bout 'tis 'twas 'n' '90s '60s": [
        "Then {0} came up again|.",
        "We said so {0} noon|, and left|.",
        "Go and ask {0}|. ¶ {next}",
        "{0} all right with {name}|.",
    ]
    * 2,
    "Fine Stop Yes empty tired embassy": ["He said '|{0}|' and left|.", "'|{0} now|,|' I said|."],
}

_PERMUTATION_COUNT = 8
NAMES = "Okafor Lindqvist Baker Tanaka Moreau Hill Petrov Young Alvarez Singh Brown Kowalski Reed"
INSTITUTIONS = (
    "Government Senate Army Embassy Department Supreme Congress Navy Treasury Security Office"
)
SENTENCES = """It was late|. / They agreed|. / How did that go|? / We never went back|. / Why not|?
/ Did anyone mind|? / The rest is known|. / She was pleased|. / What came next|? / I was glad|.
/ He did not say why|. / That was all|. / Then it rained|. / You can check|. / This helped|.
/ There was no reply|. / But nothing changed|. / Do you know it|? / Our turn came later|.
/ Where were you|? / Is it far|? / In time it passed|. / His son stayed|."""


# The first words of these are too rare to be sentence starters.
OTHER_SENTENCES = """Nobody minded|. / Costs were lower|. / Turn left there|. / Everyone agreed|.
/ Results came later|. / Check it twice|. / Nothing changed|. / Doctors advise it|.
/ Later it failed|. / Prices fell|. / Neither worked|. / Bring a coat|. / Luckily it held|.
/ Several left|. / Work began at once|. / Her turn came|. / Students like it|."""
SURNAMES = "Young Green Long Cook Hill Wood Price Day Stone Bell Rice Page Field"


def build_tokenizer() -> Tokenizer:
    """Train several tokenizers and average their weights, which depend on the data order."""
    treebank, synthetic = list(read_corpus("ud:en_ewt", columns=())), list(generate_paragraphs())
    tokenizers = []
    for split_index in range(1, _PERMUTATION_COUNT + 1):
        # The trainer shuffles paragraphs by index, so moving a few to the front reorders them all.
        trainer = TokenizerTrainer()
        for tagged in (
            parse_paragraphs(synthetic[:split_index]),
            *treebank,
            parse_paragraphs(synthetic[split_index:]),
        ):
            trainer.add(tagged)
        tokenizers.append(trainer.build_tokenizer())
    weights = (
        np.mean([tokenizer.weights for tokenizer in tokenizers], axis=0).round().astype(np.int16)
    )
    # In EWT's reviews, a capitalized sentence is often followed by a lowercase one. In most other
    # text, a period between a short, rare word and a lowercase one is part of an abbreviation.
    weights[LIKELY_ABBREVIATION] = -10_000
    return replace(tokenizers[0], weights=weights)


def generate_paragraphs() -> Iterator[str]:
    """Yield one paragraph for each combination of a word and a template in `TEMPLATES`."""
    names, institutions, sentences = (
        cycle(NAMES.split()),
        cycle(INSTITUTIONS.split()),
        cycle(SENTENCES.split("/")),
    )
    numbers, years = cycle([3, 12, 55, 7, 140, 21, 9]), cycle(range(1987, 2024))
    any_sentences = cycle(f"{OTHER_SENTENCES}/{SENTENCES}".split("/"))
    surnames, letters = cycle(SURNAMES.split()), cycle("ABCDEFGHKMX")
    minutes = cycle([10, 15, 20, 30, 45])
    for words, templates in TEMPLATES.items():
        for word in words.split():
            for template in templates:
                yield template.format(
                    word,
                    name=next(names),
                    other=next(names),
                    body=next(institutions),
                    next=next(sentences),
                    number=next(numbers),
                    year=next(years),
                    any=next(any_sentences),
                    surname=next(surnames),
                    letter=next(letters),
                    minutes=next(minutes),
                )


def parse_paragraphs(paragraphs: list[str]) -> Tokenized:
    """Convert `paragraphs`, marked with |, + and ¶ as in `TEMPLATES`, to a tokenized corpus."""
    text, starts, ends, sentences, paragraph_starts = "", [], [], [], []
    continues = []
    for paragraph in paragraphs:
        paragraph_starts.append(len(sentences))
        for sentence in paragraph.split("¶"):
            sentences.append(len(starts))
            for chunk in sentence.split():
                for token in chunk.split("|"):
                    for word_index, word in enumerate(token.split("+")):
                        starts.append(len(text))
                        text += word
                        ends.append(len(text))
                        continues.append(word_index > 0)
                text += " "
    sentence_offsets = np.array([*sentences, len(starts)])
    batch = Batch(to_code_points(text), np.array(starts), np.array(ends), sentence_offsets)
    surface = Surface(text, batch.starts, batch.ends, np.array(continues))
    return Tokenized(batch, surface=surface, paragraphs=np.array(paragraph_starts))
