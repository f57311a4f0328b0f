"""Evidence from a frozen pretrained encoder: an SVM on the mean of the source's token vectors."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import column
from rumorray.errors import UserError
from rumorray.models.backend import Backend, Derivation
from rumorray.models.encoders import encoder_model, open_encoder
from rumorray.models.linear import Lesson, fit_margins
from rumorray.ragged import Bools, Floats
from rumorray.storage.digests import digest
from rumorray.text.normalize import normalize

_MOST_TOKENS, _BATCH = 160, 16


class Encoder:
    def __init__(self, name: str, layers: int | None = None) -> None:
        config, self.tokenizer = open_encoder(name, layers)
        self.model = encoder_model(config, name).eval()
        self._recent: dict[str, Floats] = {}

    def encode(self, texts: pa.Array) -> Floats:
        """[texts, width], with NaN for a post without text."""
        posts = [normalize(text or "") for text in texts.to_pylist()]
        # Testing starts the same cascades several times over, so the last call's are kept.
        known = {post: self._recent[post] for post in posts if post in self._recent}
        new = sorted(set(filter(None, posts)) - known.keys(), key=lambda post: (len(post), post))
        for batch in (new[start : start + _BATCH] for start in range(0, len(new), _BATCH)):
            known |= zip(batch, self._mean_states(batch), strict=True)
        self._recent = known if new else self._recent
        nothing = np.full(self.model.config.hidden_size, np.nan)
        return np.array([known.get(post, nothing) for post in posts], float)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def fingerprint(self) -> str:
        """Of the weights that are used, since a name or a folder may come to hold others."""
        weights = (value for key, value in self.model.state_dict().items() if "pooler" not in key)
        return digest(*(digest(value.numpy().tobytes()) for value in weights))

    def _mean_states(self, posts: list[str]) -> Any:
        import torch

        longest = min(_MOST_TOKENS, self.tokenizer.model_max_length)
        tokens = self.tokenizer(
            posts, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        )
        with torch.inference_mode():
            states, mask = self.model(**tokens).last_hidden_state, tokens["attention_mask"]
        return ((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).numpy()


def encode_corpus(
    corpus: Corpus, name: str, layers: int, backend: Backend
) -> tuple[Encoder, Floats]:
    """The encoder, and each source's vector. Whole shards are cached, for every split to share."""
    encoder = Encoder(name, layers)
    transform = partial(_encode_table, name, layers, fingerprint := encoder.fingerprint())
    shards = Derivation("Encoding sources", fingerprint, ["text"], transform).apply(
        corpus.shards, backend
    )
    vectors = [np.asarray(column(shard.read(), "vector").flatten()) for shard in shards]
    return encoder, np.concatenate(vectors).reshape(len(corpus), -1).astype(float)


@dataclass(frozen=True)
class VectorReader:
    weights: Floats
    bias: Floats

    @classmethod
    def fit(cls, vectors: Floats, lesson: Lesson) -> tuple["VectorReader", Floats]:
        known = ~np.isnan(vectors[:, 0])
        if not known.any():
            raise UserError("No training source has any text for the encoder to read.")
        mean = vectors[known].mean(axis=0)
        scale = 1 / (np.sqrt(len(mean)) * np.maximum(vectors[known].std(axis=0), 1e-3))

        def fit(rows: Bools) -> "VectorReader":
            features, labels = (vectors[rows & known] - mean) * scale, lesson.labels[rows & known]
            weights, bias = fit_margins(features, labels, lesson, c=0.3)
            return cls(weights * scale[:, None], bias - (mean * scale) @ weights)

        return lesson.cross_fit(fit, lambda reader: reader.evidence(vectors))

    def evidence(self, vectors: Floats) -> Floats:
        return vectors @ self.weights + self.bias


def _encode_table(name: str, layers: int, fingerprint: str, sources: pa.Table) -> pa.Table:
    vectors = _loaded(name, layers, fingerprint).encode(column(sources, "text")).astype(np.float32)
    return pa.table(
        {"vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}
    )


@lru_cache(maxsize=1)
def _loaded(name: str, layers: int, fingerprint: str) -> Encoder:
    return Encoder(name, layers)
