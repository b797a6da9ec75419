"""The neural taggers that label extra text for the bundled models. They are not used at run time.

Each is the lower layers of a pretrained encoder, which suffice for parts of speech, fine-tuned on a
treebank with two output heads. Its input is a list of units: English words or Chinese characters.
"""

import random
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
import transformers
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

UNITS_PER_BATCH = 500
MAX_SUBWORDS = 512  # The encoders' maximum input length.
MAX_UNIT_LENGTH = 24  # In characters. The rest of a long URL does not affect its tag.
# CPUs without AVX-512 emulate bfloat16, which is many times slower than float32.
USE_BFLOAT16 = torch.backends.cpu.get_cpu_capability() == "AVX512"


class Word(NamedTuple):
    """One tagged word.

    Attributes:
        text: The FORM column of CoNLL-U.
        upos: The UPOS column.
        xpos: The XPOS column.
        misc: The MISC column.
    """

    text: str
    upos: str
    xpos: str
    misc: str = "_"


class Teacher(torch.nn.Module):
    """The base class of the teachers. A subclass defines the units and the two heads' labels.

    The constructor fine-tunes the encoder.

    Args:
        corpus: The tagged training sentences.
        encoder: The name or directory of a Hugging Face model. Defaults to `ENCODER`.
    """

    ENCODER: str
    LAYER_COUNT: int
    EPOCH_COUNT: int
    LEARNING_RATE: float

    def __init__(self, corpus: Sequence[list[Word]], encoder: str | None = None) -> None:
        super().__init__()
        random.seed(0)
        torch.manual_seed(0)
        examples = [self.make_examples(words) for words in corpus]
        self.labels = [sorted({row[head] for rows in examples for row in rows}) for head in (1, 2)]
        encoder = encoder or self.ENCODER
        transformers.logging.set_verbosity_error()  # Silences the warning about unused layers.
        self.tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
        self.encoder = AutoModel.from_pretrained(encoder, num_hidden_layers=self.LAYER_COUNT)
        self.encoder.embeddings.requires_grad_(False)
        hidden_size = self.encoder.config.hidden_size
        self.heads = torch.nn.ModuleList(
            torch.nn.Linear(hidden_size, len(labels)) for labels in self.labels
        )
        self._train_encoder(
            [rows for rows in examples if self._is_within_limit([row[0] for row in rows])]
        )

    def make_examples(self, words: list[Word]) -> list[tuple]:
        """Return (unit, first gold label, second gold label) for each unit of `words`."""
        raise NotImplementedError

    def split_units(self, sentence: str) -> list[str]:
        """Split `sentence` into the units that the encoder reads."""
        raise NotImplementedError

    def decode_words(self, sentence: str, head1: torch.Tensor, head2: torch.Tensor) -> list[Word]:
        """Return the words of `sentence`, from each head's units × labels log-probabilities."""
        raise NotImplementedError

    @torch.inference_mode()
    def label_sentences(self, sentences: Sequence[str]) -> list[list[Word]]:
        """Return the tagged words of each sentence, omitting sentences above `MAX_SUBWORDS`."""
        sentences = [
            sentence for sentence in sentences if self._is_within_limit(self.split_units(sentence))
        ]
        units = [self.split_units(sentence) for sentence in sentences]
        labeled = {}
        for batch in tqdm(_make_batches(units), "labelling", mininterval=10):
            sizes = [len(units[index]) for index in batch]
            outputs = self([units[index] for index in batch])
            outputs1, outputs2 = (scores.log_softmax(1).split(sizes) for scores in outputs)
            for index, head1, head2 in zip(batch, outputs1, outputs2, strict=True):
                labeled[index] = self.decode_words(sentences[index], head1, head2)
        return [labeled[index] for index in range(len(sentences))]

    def forward(self, sentences: list[list[str]]) -> list[torch.Tensor]:
        """Return units × labels logits for each head, from the first subword of each unit."""
        inputs = self._encode_sentences(sentences)
        rows, positions = [], []
        for row, units in enumerate(sentences):
            for unit in range(len(units)):
                span = inputs.word_to_tokens(row, unit)
                rows.append(row)
                positions.append(span.start if span else 0)  # Invisible characters have no span.
        with torch.autocast("cpu", torch.bfloat16, enabled=USE_BFLOAT16):
            states = self.encoder(**inputs).last_hidden_state
        unit_states = states[rows, positions].float()
        return [head(unit_states) for head in self.heads]

    def _encode_sentences(self, sentences: list[list[str]]) -> transformers.BatchEncoding:
        truncated = [[unit[:MAX_UNIT_LENGTH] for unit in units] for units in sentences]
        return self.tokenizer(
            truncated, is_split_into_words=True, padding=True, return_tensors="pt"
        )

    def _is_within_limit(self, units: list[str]) -> bool:
        return self._encode_sentences([units])["input_ids"].shape[1] <= MAX_SUBWORDS

    def _train_encoder(self, examples: list[list[tuple]]) -> None:
        batches = []
        for _ in range(self.EPOCH_COUNT):
            epoch = _make_batches(examples)
            batches += random.sample(epoch, len(epoch))
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, self.LEARNING_RATE, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 16, len(batches))
        self.train()
        for batch in tqdm(batches, "fine-tuning", mininterval=10):
            scores = self([[row[0] for row in examples[index]] for index in batch])
            rows = [row for index in batch for row in examples[index]]
            loss = torch.zeros(())
            for head, labels in enumerate(self.labels):
                gold = torch.tensor([labels.index(row[head + 1]) for row in rows])
                loss = loss + torch.nn.functional.cross_entropy(scores[head], gold)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        self.eval()


class EnglishTeacher(Teacher):
    """RoBERTa (Liu and others 2019; MIT license), which predicts a UPOS and an XPOS per word.

    Input sentences are space-separated words.
    """

    ENCODER, LAYER_COUNT, EPOCH_COUNT, LEARNING_RATE = "FacebookAI/roberta-base", 6, 3, 1.2e-4

    def make_examples(self, words: list[Word]) -> list[tuple]:
        return [(word.text, word.upos, word.xpos) for word in words]

    def split_units(self, sentence: str) -> list[str]:
        return sentence.split()

    def decode_words(self, sentence: str, head1: torch.Tensor, head2: torch.Tensor) -> list[Word]:
        rows = zip(sentence.split(), head1.argmax(1), head2.argmax(1), strict=True)
        return [Word(text, self.labels[0][upos], self.labels[1][xpos]) for text, upos, xpos in rows]


class ChineseTeacher(Teacher):
    """Chinese BERT (Devlin and others 2019; Apache 2.0), which also segments words.

    For each character, one head predicts whether it starts a word, and the other a (UPOS, XPOS)
    pair. A word gets the pair with the highest total log-probability over its characters.
    """

    ENCODER, LAYER_COUNT, EPOCH_COUNT, LEARNING_RATE = "google-bert/bert-base-chinese", 8, 4, 1e-4

    def make_examples(self, words: list[Word]) -> list[tuple]:
        rows = []
        for word in words:
            for index, character in enumerate(self.split_units(word.text)):
                rows.append((character, index == 0, (word.upos, word.xpos)))
        return rows

    def split_units(self, sentence: str) -> list[str]:
        return list("".join(sentence.split()))

    def decode_words(self, sentence: str, head1: torch.Tensor, head2: torch.Tensor) -> list[Word]:
        starts_word = [self.labels[0][best] for best in head1.argmax(1)]
        characters = "".join(sentence.split())
        words, start = [], 0
        for chunk in sentence.split():  # A space always ends a word.
            end = start + len(chunk)
            boundaries = [index for index in range(start + 1, end) if starts_word[index]]
            for left, right in pairwise([start, *boundaries, end]):
                upos, xpos = self.labels[1][head2[left:right].sum(0).argmax()]
                is_spaced = right == end and end < len(characters)
                misc = "_" if is_spaced else "SpaceAfter=No"
                words.append(Word(characters[left:right], upos, xpos, misc))
            start = end
        return words


def _make_batches(sentences: Sequence[Sequence[object]]) -> list[list[int]]:
    """Group the indices of `sentences` into batches of similar length, to minimize padding."""
    batches: list[list[int]] = []
    for index in sorted(
        range(len(sentences)), key=lambda index: (len(sentences[index]), random.random())
    ):
        if not batches or len(batches[-1]) * len(sentences[index]) >= UNITS_PER_BATCH:
            batches.append([])
        batches[-1].append(index)
    return batches
