import numpy as np
import pyarrow as pa

from rumorray.features.tree import layers_of, parents_of

POSTS = pa.list_(pa.struct([("id", pa.string()), ("parent", pa.string())]))


def test_parents_and_layers_are_those_of_a_walk_through_each_cascade():
    rng = np.random.default_rng(0)
    names = [None, *map(str, range(12))]
    for _ in range(100):
        # Cascades share ids, and a parent may come later or never.
        cascades = [
            [{"id": name, "parent": rng.choice(names)} for name in rng.permutation(names)[:size]]
            for size in rng.integers(13, size=rng.integers(1, 5))
        ]
        parents, layers = [], []
        for reposts in cascades:
            rows = {None: len(parents)}
            parents.append(rows[None])
            layers.append(0)
            for post in reposts:
                parents.append(rows.get(post["parent"], rows[None]))
                layers.append(min(layers[parents[-1]] + 1, 3))
                rows.setdefault(post["id"], len(parents) - 1)
        found = parents_of(pa.array(cascades, POSTS))
        assert found.tolist() == parents
        assert layers_of(found, deepest=3).tolist() == layers
