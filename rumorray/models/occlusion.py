"""Explaining any detector that scores prefixes, by leaving the source's words out in turn."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from rumorray.corpus.prefixes import prefixes
from rumorray.corpus.schema import column, with_columns
from rumorray.models.contract import Explanation, weighed_words
from rumorray.ragged import Floats
from rumorray.text.segment import Segmenter, segment

# Each word costs one more scoring of the cascade.
_MOST_WORDS, _MOST_REPOSTS = 200, 500


def by_occlusion(
    score: Callable[[pa.Table], Floats], cascades: pa.Table, segmenter: Segmenter
) -> list[Explanation]:
    """How far the log odds of the likeliest rumor class fall without each word."""
    explanations, cascades = [], prefixes(cascades, _MOST_REPOSTS)
    for row, text in enumerate(column(cascades, "text").to_pylist()):
        words = segment(text or "", segmenter)[: 2 * _MOST_WORDS]
        shown = words[:_MOST_WORDS]
        texts = [words, *(words[:at] + words[at + 1 :] for at in range(len(shown)))]
        variants = cascades.take(np.full(len(texts), row))
        logits = score(with_columns(variants, text=pa.array(map(" ".join, texts), pa.string())))
        odds = logits[:, 1 + logits[0, 1:].argmax()] - logits[:, 0]
        explanations.append(weighed_words(shown, odds[0] - odds[1:]))
    return explanations
