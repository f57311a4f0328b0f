"""Every way of spreading a step over ranks and passes takes the same step."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context

import pytest
import torch

from tests.ranks import join, train_rank
from tests.sizes import TINY_MTL
from tests.tasks import NO_DROPOUT, idmo_task, series, task_of, train_locally

STRATEGIES = ["ddp", "zero1", "zero2", "zero3"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@contextmanager
def process_group(meeting, ranks, backend):
    with ExitStack() as stack:
        pools = [
            ProcessPoolExecutor(1, get_context("spawn"), join, (meeting, rank, ranks, backend))
            for rank in range(ranks)
        ]
        for pool in pools:
            stack.enter_context(pool)

        def train(*arguments, **options):
            running = [pool.submit(train_rank, *arguments, **options) for pool in pools]
            return next(iter([rank.result() for rank in running]))

        yield train


@pytest.fixture(scope="module")
def on_two_ranks(tmp_path_factory):
    with process_group(tmp_path_factory.mktemp("ranks") / "meeting", 2, "gloo") as train:
        yield train


@pytest.fixture(scope="module")
def mtl_task(records, moods):
    def make(**settings):
        # Layers shared and not, and a vocabulary large enough that DeepSpeed really shards it.
        sizes = {"layers": 2, "shared_layers": 1, "text.vectors.size": 256, "batch_size": 48}
        own = {"epochs": 2, "sentiment.data": moods, "max_gradient_norm": 0.05}
        return task_of("ceda-mtl", records[:120], **TINY_MTL | sizes | own | settings)

    return make


def assert_same(found, expected, tolerance=1e-4):
    assert series(found[1]) == pytest.approx(series(expected[1]), abs=tolerance)
    # Softmax ignores the keys' bias, so Adam moves it by rounding errors alone.
    moved = [name for name in expected[0] if not name.endswith(("project.1.bias", "key.bias"))]
    torch.testing.assert_close(
        *([weights[name] for name in moved] for weights in (found[0], expected[0])),
        atol=tolerance,
        rtol=0,
    )


@pytest.mark.parametrize("strategy", STRATEGIES[1:])
def test_idmo_takes_the_same_steps_under_zero(corpus, on_two_ranks, tmp_path, strategy):
    # The budget makes uneven batches, some of one cascade; the low norm makes clipping count.
    settings = {"epochs": 1, "batch_posts": 400, "max_gradient_norm": 0.05, **NO_DROPOUT}
    if strategy == "zero3":  # large enough that DeepSpeed really shards the GRU
        settings |= {"hidden": 192, "learning_rate": 1e-4, "weights": [0.6, 0.2, 0.2]}
    together = on_two_ranks(idmo_task(corpus, **settings, strategy=strategy), tmp_path / "kept")
    assert_same(together, train_locally(idmo_task(corpus, **settings)))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_ranks_accumulation_and_recomputing_change_no_step(
    mtl_task, on_two_ranks, tmp_path, strategy
):
    plain = {"dropout": 0, "word_dropout": 0}
    task = mtl_task(**plain, strategy=strategy, accumulation=2, recompute=True)
    assert_same(on_two_ranks(task, tmp_path / "kept"), train_locally(mtl_task(**plain)))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_stopped_training_goes_on_as_if_unbroken(mtl_task, on_two_ranks, tmp_path, strategy):
    task = mtl_task(strategy=strategy, precision="bf16")
    unbroken, _ = on_two_ranks(task, tmp_path / "unbroken")
    on_two_ranks(task, tmp_path / "stopped", stop=True)
    if strategy != "ddp":
        assert len(list((tmp_path / "stopped").rglob("*optim_states.pt"))) == 2
    resumed, epochs = on_two_ranks(task, tmp_path / "stopped")
    assert [epoch.number for epoch in epochs] == [2]
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_a_pretrained_encoder_takes_the_same_steps_sharded(
    mtl_task, on_two_ranks, encoder, tmp_path
):
    settings = {"encoder": str(encoder), "dropout": 0, "width": 64, "learning_rate": 1e-3}
    task = mtl_task(**settings, strategy="zero3", recompute=True)
    assert_same(on_two_ranks(task, tmp_path / "kept"), train_locally(mtl_task(**settings)))


def test_mixed_precision_stays_near_full_precision(mtl_task):
    full, mixed = (
        series(train_locally(mtl_task(precision=precision))[1]) for precision in ("fp32", "bf16")
    )
    assert mixed == pytest.approx(full, rel=0.05, abs=0.03)
    assert (mixed != full).any()


@pytest.mark.gpu
@needs_gpu
def test_a_gpu_takes_the_same_steps_under_every_strategy(mtl_task, tmp_path):
    plain = {"dropout": 0, "word_dropout": 0}
    expected = series(train_locally(mtl_task(**plain))[1])
    with process_group(tmp_path / "meeting", 1, "nccl") as train:
        for strategy in STRATEGIES:
            for precision, tolerance in {"fp32": 2e-3, "bf16": 0.03}.items():
                task = mtl_task(
                    **plain, strategy=strategy, precision=precision, accumulation=2, recompute=True
                )
                _, epochs = train(task, tmp_path / f"{strategy}-{precision}", device="cuda")
                assert series(epochs) == pytest.approx(expected, rel=tolerance, abs=tolerance)
