"""A source as the tokens of a pretrained encoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from torch import Tensor, nn

from rumorray.models.encoders import encoder_model, open_encoder
from rumorray.ragged import Bools
from rumorray.storage.digests import digest
from rumorray.text.segment import is_word, join_words


@dataclass(frozen=True)
class PieceReader:
    """It reads the segmented words joined again, so that a post and its copies look alike."""

    ids_a_token: ClassVar[int] = 1

    config: Any
    tokenizer: Any
    max_tokens: int
    weights: str | None  # where the encoder's weights start from

    @classmethod
    def open(cls, name: str, layers: int | None, max_tokens: int) -> Self:
        config, tokenizer = open_encoder(name, layers)
        # RoBERTa keeps two of its positions for padding.
        most = min(max_tokens + 2, tokenizer.model_max_length, config.max_position_embeddings - 2)
        return cls(config, tokenizer, most, name)

    @property
    def key(self) -> str:
        vocabulary = sorted(self.tokenizer.get_vocab().items())
        return digest(type(self.tokenizer).__name__, repr(vocabulary), str(self.max_tokens))

    def encode(self, posts: pa.Array) -> pa.ListArray:
        texts = [join_words(post.split()) for post in posts.to_pylist()]
        return pa.array(self._tokens(texts)["input_ids"], pa.list_(pa.int32()))

    def words_of_tokens(self, words: list[str]) -> list[int]:
        text = join_words(words)
        ends = np.cumsum([len(word) for word in words])  # in the text without its spaces
        return [
            int(np.searchsorted(ends, stop - text.count(" ", 0, stop))) if stop else -1
            for _, stop in self._tokens(text, return_offsets_mapping=True)["offset_mapping"]
        ]

    def knows(self, posts: list[list[str]]) -> Bools:
        special = set(self.tokenizer.all_special_ids)
        texts = [join_words([word for word in words if is_word(word)]) for words in posts]
        return np.array([not special.issuperset(ids) for ids in self._tokens(texts)["input_ids"]])

    def encoder(self, dropout: float, recompute: bool) -> "PretrainedEncoder":
        return PretrainedEncoder(encoder_model(self.config, self.weights), dropout, recompute)

    def save(self, folder: Path) -> None:
        self.config.save_pretrained(folder / "encoder")
        self.tokenizer.save_pretrained(folder / "encoder")

    @classmethod
    def load(cls, folder: Path, max_tokens: int) -> Self:
        opened = cls.open(str(folder / "encoder"), None, max_tokens)
        return cls(opened.config, opened.tokenizer, opened.max_tokens, None)

    def _tokens(self, texts: str | list[str], **options: bool) -> Any:
        return self.tokenizer(
            texts, truncation=True, max_length=self.max_tokens, split_special_tokens=True, **options
        )


class PretrainedEncoder(nn.Module):
    """A Hugging Face encoder in two steps, so that explanations can reach between them."""

    def __init__(self, model: Any, dropout: float, recompute: bool) -> None:
        super().__init__()
        model.pooler = None  # it would get no gradient
        for name, module in model.named_modules():
            if isinstance(module, nn.Dropout):
                # With dropout on the attention weights, a CPU cannot use the fused kernel.
                module.p = 0 if name.endswith(("self.dropout", "attention.dropout")) else dropout
        if recompute:
            model.gradient_checkpointing_enable({"use_reentrant": True})
        self.model = model.train()

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.model.get_input_embeddings()(ids[..., 0])
        return embedded

    def forward(self, embedded: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.model(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        return states
