"""Reductions over the rows of a ragged tensor, whose segments lie end to end."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, from_numpy

from rumorray.models.network import Tensors
from rumorray.ragged import Ints, offsets_of, owners_of, spans


@dataclass(frozen=True)
class Segments(Tensors):
    """Which rows belong together."""

    sizes: Ints  # [segments]
    starts: Tensor  # [segments]: the first row of each
    owners: Tensor  # [rows]: the segment of each
    places: Tensor  # [rows]: where in its segment

    @classmethod
    def of(cls, sizes: Ints) -> Self:
        indexes = offsets_of(sizes)[:-1], owners_of(sizes), spans(0, sizes)
        return cls(sizes, *map(from_numpy, indexes))

    def __len__(self) -> int:
        return len(self.sizes)

    def part(self, segments: slice, rows: slice) -> Self:
        """Some consecutive segments, which hold the given rows, numbered from zero."""
        starts, owners = self.starts[segments] - rows.start, self.owners[rows] - segments.start
        return type(self)(self.sizes[segments], starts, owners, self.places[rows])

    def sum(self, values: Tensor) -> Tensor:
        """[rows, …] to [segments, …]."""
        return values.new_zeros(len(self), *values.shape[1:]).index_add(0, self.owners, values)

    def sum_before(self, values: Tensor) -> Tensor:
        """[rows] to [rows]: the sum over the earlier rows of the same segment."""
        # In float64, or the segments before would drown a small sum.
        running = values.double().cumsum(dim=0) - values
        return (running - running[self.starts][self.owners]).to(values.dtype)

    def logsumexp(self, values: Tensor) -> Tensor:
        """[rows] to [segments]."""
        peak = self.max(values.detach()[:, None])[:, 0]
        return peak + self.sum((values - peak[self.owners]).exp()).log()

    def max(self, values: Tensor, empty: float = -torch.inf) -> Tensor:
        """[rows, channels] to [segments, channels], and never less than `empty`."""
        floor = values.new_full((len(self), values.shape[1]), empty)
        return floor.scatter_reduce_(0, self.owners[:, None].expand_as(values), values, "amax")

    def max_and_place_(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each maximum and its place (0 if empty), both [segments, channels]. Spoils `values`.

        torch's ragged max is vectorised and its ragged argmax is ten times slower. So each value
        carries its place in its last seven bits or more, which leaves it five exact digits.
        """
        low_bits = (1 << int(self.sizes.max(initial=128) - 1).bit_length()) - 1
        values.view(torch.int32).bitwise_and_(~low_bits).bitwise_or_(self.places.int()[:, None])
        tagged = self.max(values)
        places = (
            tagged.nan_to_num(0, 0, 0).view(torch.int32) & low_bits
        )  # only finite values have tags
        return (tagged.view(torch.int32) & ~low_bits).view(torch.float32), places
