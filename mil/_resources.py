"""Memory, threads and progress bars: what a fit may use of the machine."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import psutil
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this, asking the system costs more than the allocation.
_TRIVIAL_BYTES = 2**24
_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
_controller = cache(ThreadpoolController)


def available_memory() -> int:
    """Bytes that this process can still allocate, within the limits of its job or container."""
    process = psutil.Process()
    room = [psutil.virtual_memory().available, *_room_in_cgroups(process.memory_info().rss)]
    if hasattr(psutil, "RLIMIT_AS"):  # `ulimit -v`, on the systems that enforce it
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return max(int(min(room)), 0)


def _room_in_cgroups(own_bytes: int) -> Iterator[int]:
    """What is left under each limit on this process's control group, or on a group above it.

    SLURM puts its limit on the job, above the task. A container sees its own group as the root.
    """
    for line in _lines(_MEMBERSHIP):
        _, controllers, name = line.split(":", 2)
        if not controllers:  # version 2
            root, limit_file, used_key = _CGROUPS, "memory.max", "anon"
        elif "memory" in controllers.split(","):
            root, limit_file, used_key = _CGROUPS / "memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        group = PurePosixPath(name.lstrip("/"))
        for folder in (root / part for part in (group, *group.parents)):
            limit = "".join(_lines(folder / limit_file))
            if limit.isdigit():  # else absent, or "max"
                # Cached files are not counted, since the kernel drops them to make room.
                usage = dict(map(str.split, _lines(folder / "memory.stat")))
                yield int(limit) - int(usage.get(used_key, own_bytes))


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text().splitlines()
    except OSError:
        return []


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse work that cannot fit, before anything is allocated for it."""
    if n_bytes > _TRIVIAL_BYTES and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB "
            f"are available. {remedy}"
        )


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread."""
    return _controller().limit(limits=1)


def thread_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None = None,
    progress: str | None = None,
) -> list[Result]:
    """Apply `function` on `n_jobs` threads, under a progress bar titled `progress`.

    The compiled loops and BLAS release the GIL, so threads scale and share their input.
    """

    def collect(results: Any) -> list[Result]:
        if progress is not None and len(items) > 1:
            results = tqdm(results, total=len(items), desc=progress, leave=False)
        return list(results)

    if n_jobs is None or len(items) < 2 or effective_n_jobs(n_jobs) == 1:
        return collect(map(function, items))
    with one_thread():
        pool = Parallel(n_jobs=n_jobs, backend="threading", return_as="generator")
        return collect(pool(delayed(function)(item) for item in items))
