"""Evidence from the author: the profile, and the labels of their posts in training."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from rumorray.corpus.schema import author_names
from rumorray.features.profile import profile_features
from rumorray.models.linear import Lesson
from rumorray.ragged import Bools, Floats, Ints


@dataclass(frozen=True)
class AuthorReader:
    names: list[str]
    posts: Floats  # [authors + 1, classes]; the last row, of zeros, is any unknown author's

    @classmethod
    def fit(cls, authors: pa.StructArray, lesson: Lesson) -> tuple["AuthorReader", Floats]:
        names = author_names(authors).drop_null().unique().to_pylist()
        rows = cls(names, np.zeros(0))._rows(authors)

        def count(chosen: Bools) -> "AuthorReader":
            posts, named = np.zeros((len(names) + 1, lesson.classes)), chosen & (rows >= 0)
            np.add.at(posts, (rows[named], lesson.labels[named]), 1)
            return cls(names, posts)

        return lesson.cross_fit(count, lambda reader: reader.evidence(authors))

    def evidence(self, authors: pa.StructArray) -> Floats:
        rows = self._rows(authors)
        record = np.where(rows[:, None] >= 0, np.log1p(self.posts[rows]), np.nan)
        return np.hstack([profile_features(authors), record])

    @cached_property
    def _row_of(self) -> dict[str | None, int]:
        return {None: -1} | dict(zip(self.names, range(len(self.names)), strict=True))

    def _rows(self, authors: pa.StructArray) -> Ints:
        return np.array(
            [self._row_of.get(name, len(self.names)) for name in author_names(authors).to_pylist()]
        )
