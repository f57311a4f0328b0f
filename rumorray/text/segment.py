"""Cutting Weibo and Twitter text, in any mix of scripts, into words."""

import logging
import re
import tempfile
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import regex

from rumorray.text.normalize import normalize, own_words

Segmenter = Literal["rjieba", "jieba"]

LINK, USER, TOPIC = "<link>", "<user>", "<topic>"

_LINK = regex.compile(r"(?:https?:|\bwww\.|\bt\.(?:cn|co)/)[\w\-./?%&=:~+@]*", regex.ASCII)
# A Weibo name may hold Chinese and hyphens, and ends at a space or a punctuation mark.
_MENTION = regex.compile(r"(?:回复|// ?|(?<![a-z0-9])|(?=@[\w-]*+(?!\.[a-z])))@[\w-]{1,30}:?")
# Weibo closes a hashtag and Twitter does not.
_HASHTAG = regex.compile(r"#([^#\s](?:[^#\n]{0,38}[^#\s])?)#(?![a-z])|#(?=\w)")
_TOKEN = regex.compile(
    r"""
    (\p{Han}+) | (
        <(?:link|user|topic)>
      | \[\w{1,10}\]                                        # a Weibo emoticon
      | \d+(?:[.,:]\d+)+
      | [\w--\p{Han}]+(?:'[a-z]+)?                          # a word of any other script
      | \p{Regional_Indicator}{2}                           # a flag
      | \p{Extended_Pictographic}(?:\p{Emoji_Modifier}|\u200d\p{Extended_Pictographic})*
      | [?!.。]{2}
      | \S
    )""",
    regex.VERBOSE | regex.VERSION1,
)
_SPACE_BY_CHINESE = regex.compile(r"(?<=[\p{Han}。、]) | (?=[\p{Han}。、])")
_LONG_PUNCTUATION = re.compile(r"[?!.。](?<=[?!.。]{3})")


def segment(text: str, segmenter: Segmenter = "rjieba", repost: bool = False) -> list[str]:
    """The words of a post. Of a repost, only those that its author wrote."""
    text = normalize(text)
    if repost:
        text = own_words(text)
    if "http" in text or "." in text:
        text = _LINK.sub(f" {LINK} ", text)
    if "@" in text:
        text = _MENTION.sub(f" {USER} ", text)
    if "#" in text:
        text = _HASHTAG.sub(rf" {TOPIC} \1 ", text)
    cut, words = _cutter(segmenter), []
    for chinese, other in _TOKEN.findall(_LONG_PUNCTUATION.sub("", text)):
        if chinese:
            words += cut(chinese)
        else:
            words.append(other)
    return words


def segment_all(texts: pa.Array, segmenter: Segmenter, repost: bool = False) -> pa.Array:
    """Each text as its words joined by spaces. Each distinct text is segmented once."""
    coded = texts.fill_null("").dictionary_encode()
    words = [" ".join(segment(text, segmenter, repost)) for text in coded.dictionary.to_pylist()]
    return pa.array(words, pa.string()).take(coded.indices.to_numpy().astype(np.int64))


def split_all(texts: pa.Array, segmenter: Segmenter) -> list[list[str]]:
    """Each source's words."""
    return [post.split() for post in segment_all(texts, segmenter).to_pylist()]


def stems(words: list[str]) -> list[str]:
    """English words without their endings. Others stay as they are."""
    stemmed: list[str] = stemmer().stemWords(words)
    return stemmed


def join_words(words: list[str]) -> str:
    """Words as running text: with spaces, except beside Chinese."""
    return _SPACE_BY_CHINESE.sub("", " ".join(words))


def is_word(token: str) -> bool:
    """Whether a token is a word proper, and not a number, a sign or a stand-in."""
    return token[0].isalpha()


@cache
def stemmer() -> Any:
    import Stemmer

    return Stemmer.Stemmer("english")


@cache
def _cutter(segmenter: Segmenter) -> Callable[[str], list[str]]:
    cut: Callable[[str], list[str]]
    if segmenter == "rjieba":
        import rjieba

        cut = rjieba.cut
        return cut

    import jieba

    jieba.setLogLevel(logging.ERROR)
    tokenizer = jieba.Tokenizer()
    # Left alone, jieba shares one cache file among all users of the machine.
    with tempfile.TemporaryDirectory() as tokenizer.tmp_dir:
        tokenizer.initialize()
    cut = tokenizer.lcut
    return cut
