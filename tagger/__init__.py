"""A fast, accurate part-of-speech tagger built on hidden Markov models."""

lazy from tagger.api.evaluation import cross_validate, evaluate
lazy from tagger.api.model_downloads import download
lazy from tagger.api.results import Token
lazy from tagger.api.tagger import Tagger, load
lazy from tagger.api.training import train
lazy from tagger.api.warm_up import warm_up
lazy from tagger.core.errors import InputError, ModelError, TaggerError, UsageError
lazy from tagger.formats.options import ReadOptions
lazy from tagger.integrations.penn import pos_tag, pos_tag_sents
lazy from tagger.integrations.tokenizers import sent_tokenize, word_tokenize
lazy from tagger.pos.settings import Settings

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "ModelError",
    "ReadOptions",
    "Settings",
    "Tagger",
    "TaggerError",
    "Token",
    "UsageError",
    "cross_validate",
    "download",
    "evaluate",
    "load",
    "pos_tag",
    "pos_tag_sents",
    "sent_tokenize",
    "train",
    "warm_up",
    "word_tokenize",
]
