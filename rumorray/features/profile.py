"""An author's profile as numbers."""

import numpy as np
import pyarrow as pa

from rumorray.ragged import Floats


def profile_features(authors: pa.StructArray) -> Floats:
    """[authors, 4]: the logs of followers, following and posts, and whether they are verified."""
    fields = dict(zip(authors.type.names, authors.flatten(), strict=True))
    read = (fields[name] for name in ("followers", "following", "posts", "verified"))
    values = np.stack([np.asarray(field.cast(pa.float64(), safe=False)) for field in read], axis=1)
    return np.hstack([np.log1p(values[:, :3]), values[:, 3:]])
