import os
from functools import partial

import numpy as np
import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus import writer
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from tests.sizes import SMALL


@pytest.fixture
def backend_type(shared_ray):
    from rumorray.engine.on_ray import RayBackend

    return RayBackend


def test_eleven_rows_in_uneven_shards_give_eleven_outcomes(
    backend_type, idmo_run, records, monkeypatch
):
    monkeypatch.setattr(writer, "SHARD_CASCADES", 4)
    corpus = idmo_run.classes.apply(rumorray.read(records[:11]))
    on_ray = idmo_run.scorer.outcomes(corpus, backend_type(Monitor(), workers=2))
    alone = idmo_run.scorer.outcomes(corpus, LocalBackend())
    assert (len(corpus.shards), len(on_ray.labels)) == (3, 11)
    for name, values in vars(alone).items():
        np.testing.assert_allclose(getattr(on_ray, name), values, atol=1e-5)


def test_a_users_mistake_in_a_task_keeps_its_plain_message(backend_type, corpus):
    def refuse(shard):
        raise UserError("Mend this.")

    with pytest.raises(UserError, match=r"^Mend this\.$"):
        list(backend_type(Monitor()).map_shards(refuse, corpus.shards * 2, "Trying"))


@pytest.mark.parametrize("asked", [{"workers": 1000}, {"workers": 1000, "gpu": True}])
def test_workers_that_cannot_be_placed_are_refused_up_front(backend_type, asked):
    with pytest.raises(UserError, match="The cluster has room for"):
        backend_type(Monitor(), **asked)


def test_a_cluster_that_can_grow_is_refused_only_what_it_can_never_have(backend_type, monkeypatch):
    monkeypatch.setenv("RUMORRAY_GROWS_TO", "nodes=500,CPU=8,GPU=2")
    assert backend_type(Monitor(), workers=1000, gpu=True).resources == {"CPU": 4, "GPU": 1}
    with pytest.raises(UserError, match="room for 1000 workers"):
        backend_type(Monitor(), workers=1001, gpu=True)


def test_preparing_on_ray_data_equals_preparing_locally(
    shared_ray, records, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(writer, "SHARD_CASCADES", 200)
    corpus = rumorray.read(records)
    alone = rumorray.train("idmo-sa", corpus, tmp_path / "alone", local=True, settings=SMALL)
    monkeypatch.setenv("RUMORRAY_CACHE", str(tmp_path / "cache"))
    capsys.readouterr()
    rumorray.prepare("idmo-sa", corpus, settings=SMALL)
    assert ("Segmenting" in capsys.readouterr().err, len(corpus.shards)) == (True, 2)
    run = rumorray.train("idmo-sa", corpus, tmp_path / "run", local=True, settings=SMALL)
    stages = capsys.readouterr().err
    assert not any(stage in stages for stage in ("Segmenting", "word", "Encoding"))
    assert run.metrics["test"] == alone.metrics["test"]


def test_a_task_that_raises_or_kills_its_process_leaves_the_others(backend_type):
    tasks = [partial(os._exit, 1), partial(int, "x"), partial(int, "7")]
    results = dict(backend_type(Monitor()).run_each(tasks, "Trying"))
    assert "died" in results[0].message
    assert (results[1].message.partition(":")[0], results[2]) == ("ValueError", 7)
