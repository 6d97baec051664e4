"""Running folds in this process, on local cores, or on a Dask cluster."""

import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from mil.datasets import Dataset
from mil.evaluation._evaluation import Evaluation, FoldId
from mil.evaluation._protocols import prepare

Task = tuple[Evaluation, FoldId, Any]
Results = Iterator[tuple[int, Any]]


class FoldError(RuntimeError):
    """An estimator failed on one fold. `compare` attaches the finished folds as `result`."""

    result: Any = None


class _WorkerDiedError(Exception):
    """A worker died while it may have held the tasks at these positions."""

    def __init__(self, suspects: Sequence[int]) -> None:
        self.suspects = suspects


def _failure(task: Task, cause: str) -> FoldError:
    evaluation, (repeat, fold), _ = task
    return FoldError(
        f"{evaluation.row} failed on {evaluation.dataset}, repeat {repeat}, fold {fold}. {cause}"
    )


def _call(function: Callable[..., Any], position: int, task: Task, data: Dataset | None) -> Any:
    try:
        return position, function(*task, data)
    except Exception as error:  # an outside estimator may raise anything
        raise _failure(task, f"{type(error).__name__}: {error}") from error


def _despite_deaths(run: Callable[[list[int]], Results], tasks: Sequence[Task]) -> Results:
    """A dying worker takes other folds with it, so a fold is blamed only if it kills one alone."""
    left, suspects = dict.fromkeys(range(len(tasks))), list[int]()
    while left:
        batch = [suspects.pop(0)] if suspects else list(left)
        try:
            for position, value in run(batch):
                del left[position]
                yield position, value
        except _WorkerDiedError as death:
            if len(batch) == 1:
                cause = "Its worker died, as it does when the memory runs out or a library crashes."
                raise _failure(tasks[batch[0]], cause) from death.__cause__
            suspects = [position for position in death.suspects if position in left]


def _held(data: Dataset) -> Dataset:
    return data


def _on_cluster(
    function: Callable[..., Any], tasks: Sequence[Task], own: Mapping[str, Dataset], address: str
) -> Results:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise RuntimeError("A scheduler needs Dask: install mil-book's `dask` extra.") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RuntimeError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    sets: dict[str, Any] = {}

    def run(positions: list[int]) -> Results:
        batch, futures = uuid.uuid4().hex, {}
        for position in positions:
            task = tasks[position]
            if (name := task[0].dataset) not in sets:
                # Unlike scattered data, a task's result outlives the only worker that held it.
                with warnings.catch_warnings(action="ignore", category=UserWarning):  # its size
                    sets[name] = client.submit(_held, own.get(name) or prepare(name), pure=False)
            # The scheduler queues a group of tasks that share one input, and hands them out as
            # threads come free. So a worker that joins late gets its share.
            key = (f"fold-{batch}-{sets[name].key}", position)
            arguments = function, position, task, sets[name]
            futures[client.submit(_call, *arguments, key=key, priority=-position)] = position
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except KilledWorker as error:
                client.cancel(list(futures))
                sets.clear()  # the death may have been counted against a data set too
                # Earlier folds go first, as on local cores, so that their results are kept.
                raise _WorkerDiedError([p for p in positions if p <= futures[future]]) from error

    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
        yield from _despite_deaths(run, tasks)


def run_tasks(
    function: Callable[..., Any],
    tasks: Sequence[Task],
    own: Mapping[str, Dataset],
    jobs: int | None = 1,
    scheduler: str | None = None,
) -> Results:
    """Yield (position, `function(*task, data)`) for each task, as soon as it is done.

    `own` holds the user's data by name. Local workers load named sets themselves, and a
    cluster's workers are sent each set once.
    """

    def run(positions: list[int]) -> Results:
        left = dict.fromkeys(positions)
        try:
            for position, value in Parallel(jobs, return_as="generator_unordered", batch_size=1)(
                delayed(_call)(function, at, tasks[at], own.get(tasks[at][0].dataset))
                for at in positions
            ):
                del left[position]
                yield position, value
        except BrokenProcessPool as error:  # joblib hands out tasks in order, two for each worker
            raise _WorkerDiedError(list(left)[: 2 * effective_n_jobs(jobs)]) from error

    if scheduler and tasks:
        return _on_cluster(function, tasks, own, scheduler)
    return _despite_deaths(run, tasks)
