"""An agenda of trials on Ray Tune's reused actors."""

import logging
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from rumorray.engine.capacity import room_for
from rumorray.engine.checkpoints import run_storage, shared_scratch
from rumorray.engine.placement import Placement
from rumorray.engine.trials import Agenda, Proposal, Result
from rumorray.models.backend import Failure, attempt
from rumorray.storage.cache import with_this_cache

_DIED = "Its process died, perhaps for lack of memory."
# For a trial that only waits for Ray Train's workers, and must leave them every CPU.
_WAITING = {"memory": 2**20}


def tune_on_ray(
    work: Callable[[Proposal], Result],
    agenda: Agenda[Proposal, Result],
    placement: Placement,
    on_ray_train: bool,
) -> None:
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    worker: dict[str, float] = {"CPU": 1, "GPU": 1} if placement.gpu else {"CPU": 1}
    at_once = room_for(worker) // (placement.workers if on_ray_train else 1)
    resources = tune.PlacementGroupFactory([dict(_WAITING) if on_ray_train else worker])
    with shared_scratch() as scratch:
        tune.Tuner(
            tune.with_resources(partial(_trial, ray.put(with_this_cache(work))), resources),
            tune_config=tune.TuneConfig(
                search_alg=_AgendaSearcher(agenda),
                num_samples=-1,  # the agenda says when to stop
                max_concurrent_trials=max(at_once, 1),
                reuse_actors=True,
                trial_name_creator=_id_of,
                trial_dirname_creator=_id_of,
            ),
            run_config=tune.RunConfig(**run_storage(scratch), verbose=0),
        ).fit()


def _trial(work: Any, config: dict[str, bytes]) -> dict[str, bytes]:
    result = attempt(partial(ray.get(work), pickle.loads(config["proposal"])))
    return {"result": pickle.dumps(result)}


def _id_of(trial: Any) -> str:
    return str(trial.trial_id)


class _AgendaSearcher(Searcher):
    def __init__(self, agenda: Agenda[Any, Any]) -> None:
        super().__init__()
        self._agenda = agenda
        self._running: dict[str, Any] = {}

    def suggest(self, trial_id: str) -> Any:
        if (proposal := self._agenda.propose()) is None:
            return Searcher.FINISHED
        self._running[trial_id] = proposal
        return {"proposal": pickle.dumps(proposal)}

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        ended = pickle.loads(result["result"]) if result and not error else Failure(_DIED, _DIED)
        self._agenda.record(self._running.pop(trial_id), ended)

    def save(self, checkpoint_path: str) -> None:
        """Tune asks for this. The agenda keeps what resuming needs."""

    def __getstate__(self) -> dict[str, Any]:
        return {}
