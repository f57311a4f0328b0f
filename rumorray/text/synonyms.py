"""Tables of words that may stand for one another: mined from a corpus, or read from a file."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import regex

from rumorray.errors import UserError
from rumorray.storage.places import Place
from rumorray.text.normalize import normalize
from rumorray.text.vectors import Vectors
from rumorray.text.vocabulary import Vocabulary, WordCounts

Synonyms = dict[str, list[str]]

# Any Chinese word with one of these counts: sparing a word too many costs nothing.
_NEGATION = regex.compile(
    r"[不没未无非别莫勿否甭]|^(?:no|not|nor|never|none|nothing|nobody|nowhere|neither|without|cannot"
    r"|hardly|\w+n't|(?:do|does|did|ca|wo|is|are|was|were|has|have|could|should|would|ai|had|must|need)nt)$"
)
_CELL_ENDS = regex.compile(r"[\t,;:|、]")
_WORDNET_LEMMA = regex.compile(r"(\d+-[a-z])\t(?:\w+:)?lemma\t(.+)")
_CILIN_GROUP = regex.compile(r"[a-z]{2}\d\d[a-z]\d\d([=#@])")

_NEIGHBOURS, _LEAST_COSINE = 3, 0.45


def is_negation(word: str) -> bool:
    return bool(_NEGATION.search(word))


def mine(rumors: WordCounts, vocabulary: Vocabulary, vectors: Vectors, size: int) -> Synonyms:
    """The nearest neighbours of the rumors' `size` commonest words, and as many by TF-IDF."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words = vocabulary.words
    usable = np.array([len(word) > 1 and word.isalpha() for word in words])
    usable &= np.array([not is_negation(word) and word not in ENGLISH_STOP_WORDS for word in words])
    counted = dict(zip(*rumors.table.to_pydict().values(), strict=True))
    frequency = usable * np.array([counted.get(word, 0) for word in words])
    rankings = (np.argsort(-by, kind="stable") for by in (frequency, frequency * vocabulary.idf))
    latin, table = np.array([word.isascii() for word in words]), {}
    for key in np.unique([ranking[:size] for ranking in rankings]):
        cosines = np.where(usable & (latin == latin[key]), vectors @ vectors[key], -1)
        cosines[key] = -1
        near = np.flatnonzero(cosines >= _LEAST_COSINE)
        if frequency[key] and len(near):
            nearest = near[np.argsort(-cosines[near], kind="stable")[:_NEIGHBOURS]]
            table[words[key]] = [words[other] for other in nearest]
    return table


def write_table(table: Synonyms, path: Path) -> None:
    lines = ("\t".join([word, *others]) + "\n" for word, others in table.items())
    path.write_text("".join(lines), "utf-8-sig")


def read_table(path: Place) -> Synonyms:
    """On each line a word, and then what may replace it."""
    rows = (_words(line) for line in _lines(path))
    return _require_some(join({row[0]: row[1:]} for row in rows if row), path)


def read_thesaurus(path: Place) -> Synonyms:
    """Groups of synonyms, one a line, or the synsets of an Open Multilingual Wordnet .tab file."""
    groups: dict[str, list[str]] = defaultdict(list)
    for line in _lines(path):
        if lemma := _WORDNET_LEMMA.fullmatch(line):
            groups[lemma[1]].append(lemma[2].replace("+", "").strip())
        elif cilin := _CILIN_GROUP.match(line):
            # Tongyici Cilin marks synonyms with =, and words that are merely related otherwise.
            groups[line] = _words(line[cilin.end() :]) if cilin[1] == "=" else []
        elif not groups or not regex.match(r"\d+-[a-z]\t", line):  # a wordnet's definitions
            groups[line] = _words(line)
    return _require_some(join(dict.fromkeys(group, group) for group in groups.values()), path)


def join(tables: Iterable[Synonyms]) -> Synonyms:
    """Every table's replacements for each word. Negations and phrases are left out."""
    joined: dict[str, dict[str, None]] = defaultdict(dict)
    for table in tables:
        for word, others in table.items():
            kept = [other for other in others if other != word and _is_plain(other)]
            if kept and _is_plain(word):
                joined[word] |= dict.fromkeys(kept)
    return {word: list(others) for word, others in joined.items()}


def _is_plain(word: str) -> bool:
    return " " not in word and not is_negation(word)


def _lines(path: Place) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    return [normalize(line).strip() for line in lines if not line.startswith("#")]


def _words(line: str) -> list[str]:
    """A line's cells, or its words if it is one cell. Chinese has no phrases with spaces."""
    cells = [cell.strip('" ') for cell in _CELL_ENDS.split(line)]
    parts = ([cell] if cell.isascii() and len(cells) > 1 else cell.split() for cell in cells)
    return [word for part in parts for word in part if word and not word.isdecimal()]


def _require_some(table: Synonyms, path: Place) -> Synonyms:
    if not table:
        raise UserError(f"{path} has no synonyms. Put a word and its synonyms on each line.")
    return table
