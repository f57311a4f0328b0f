"""The λ solver: the weights under which the objectives' gradients add up shortest.

    minimise  λᵀ G λ   subject to  Σ λ = 1  and  λ ≥ bounds      (IDMO-SA, equation 25)

G is the Gram matrix of the gradients. The shortest sum is a direction that lowers every objective.
Nothing here branches on a value, so a GPU never waits for the host.
"""

import torch
from torch import Tensor

_TINY = torch.finfo(torch.float64).tiny
_RIDGE = 1e-12  # parallel gradients would make a system singular


def min_norm(gram: Tensor, bounds: Tensor) -> Tensor:
    """The exact minimum, found by trying every set of weights that may leave its bound."""
    count, spare = len(bounds), (1 - bounds.sum()).clamp(min=0)
    gram = gram / gram.abs().max().clamp(min=_TINY)
    numbers = torch.arange(2**count, device=gram.device)
    free = (numbers[1:].flip(0)[:, None] >> numbers[:count] & 1).to(gram)  # [sets, count]

    # Lagrange's conditions on what each free weight has beyond its bound. The others' rows say 0.
    system = gram.new_zeros(len(free), count + 1, count + 1)
    system[:, :-1, :-1] = free[:, :, None] * gram * free[:, None] + (1 - free + _RIDGE).diag_embed()
    system[:, -1, :-1] = system[:, :-1, -1] = free
    wanted = torch.cat([-free * (gram @ bounds), spare.expand(len(free), 1)], dim=1)
    extra = torch.linalg.solve_ex(system, wanted)[0][:, :-1].clamp(min=0)

    # A solution that broke a bound is scaled back within them, where it cannot beat the minimum.
    weights = bounds + extra * spare / extra.sum(dim=1, keepdim=True).clamp(min=_TINY)
    lengths = ((weights @ gram) * weights).sum(dim=1).nan_to_num(nan=torch.inf)
    shortest: Tensor = weights.index_select(0, lengths.argmin()[None])[0]
    return shortest


def scale_free(gram: Tensor) -> Tensor:
    """The Gram matrix of the gradients at unit length.

    On raw gradients the objective with the smallest one takes all the weight. An objective with
    no gradient counts as unrelated to the others.
    """
    lengths = gram.diagonal().clamp(min=_TINY).sqrt()
    return (gram / lengths / lengths[:, None]).fill_diagonal_(1)
