"""Running folds through joblib: in this process, on local cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib import Parallel, delayed, parallel_config

from mil.datasets import Dataset
from mil.experiments.cells import Cell
from mil.experiments.protocols import prepare


def _call(function: Callable[..., Any], position: int, task: tuple, data: Dataset | None) -> Any:
    return position, function(*task, data=data)


@contextmanager
def _cluster(address: str, datasets: list[Dataset]) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise RuntimeError("A scheduler needs Dask: install mil-book's `dask` extra.") from None
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise RuntimeError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        client.wait_for_workers(1)  # under a batch system they may still be queueing
        with parallel_config(backend="dask", client=client, scatter=datasets):
            yield


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[tuple[Cell, Any]],
    jobs: int = 1,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Any]]:
    """Yield (position, `function(*task, data=...)`) for each task, as soon as it is done.

    Local workers load the data themselves. A cluster's workers are sent each set once.
    """
    if not tasks:
        return
    sent = {cell.dataset: prepare(cell.dataset) for cell, _ in tasks} if scheduler else {}
    with ExitStack() as stack:
        if scheduler:
            stack.enter_context(_cluster(scheduler, list(sent.values())))
        pool = Parallel(-1 if scheduler else jobs, return_as="generator_unordered", batch_size=1)
        yield from pool(
            delayed(_call)(function, position, task, sent.get(task[0].dataset))
            for position, task in enumerate(tasks)
        )
