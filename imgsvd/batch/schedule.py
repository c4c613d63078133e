"""Running a batch on several cores, with memory that depends on neither the number of files nor their order."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from imgsvd.batch.delivery import Outcome
from imgsvd.batch.plan import Batch, Job
from imgsvd.errors import Error
from imgsvd.files.atomic import OutputExistsError
from imgsvd.files.source import about
from imgsvd.parallel import MOST_THREADS, usable_cores

# The images being worked on have at most this many pixels in all, unless there is only one.
PIXELS_AT_ONCE = 64_000_000
_LOOK_AHEAD = 16  # how many jobs for each core may start while an earlier one still runs


class Cores:
    """The cores of a batch. An image takes them in proportion to its size, so huge ones run alone, and faster."""

    def __init__(self, count: int, jobs: int) -> None:
        self._count, self._least = count, max(1, count // max(jobs, 1))
        self.free = threading.Semaphore(count)
        self._queue = threading.Lock()  # one waiter at a time, or two could each hold half of what they need

    def take(self, pixels: int) -> int:
        """Wait for an image's share of the cores, and say how many that is."""
        share = min(max(math.ceil(self._count * pixels / PIXELS_AT_ONCE), self._least), self._count)
        with self._queue:
            for _ in range(share):
                self.free.acquire()
        return share


class Lease:
    """One job's share of the cores, taken once its size is known. A long job calls `progress(done, total)`."""

    def __init__(self, cores: Cores, progress: Callable[[int, int], None]) -> None:
        self._cores, self._share, self.progress = cores, 0, progress

    def admit(self, width: int, height: int) -> None:
        """Wait until an image of this size fits. A job that reads its input again asks again."""
        self.end()
        self._share = self._cores.take(width * height)

    @property
    def threads(self) -> int:
        return min(self._share, MOST_THREADS)

    def end(self) -> None:
        if self._share:
            self._cores.free.release(self._share)
            self._share = 0


Task = Callable[[Job, Batch, Lease], Outcome]


def run(
    batch: Batch, task: Task, cores: int | None = None, progress: Callable[[Job, int, int], None] = lambda *_: None
) -> Generator[Outcome, None, None]:
    """Do the task for each job on `cores` cores in all, and give the outcomes in the batch's order."""
    cores = cores or usable_cores()
    shared = Cores(cores, len(batch.jobs))
    pool = ThreadPoolExecutor(cores)
    pending: deque[Future[Outcome]] = deque()
    try:
        for job in batch.jobs:
            pending.append(pool.submit(_attempt, task, job, batch, Lease(shared, partial(progress, job))))
            if len(pending) > _LOOK_AHEAD * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(task: Task, job: Job, batch: Batch, lease: Lease) -> Outcome:
    """One job's failure is its outcome, and stops no other."""
    try:
        with about(job.name):
            if job.refusal:
                raise Error(job.refusal)
            return task(job, batch, lease)
    except Error as error:
        in_the_way = (error.path,) if isinstance(error, OutputExistsError) else ()
        return Outcome(job.name, "failed", str(error), files=in_the_way)
    except MemoryError:
        return Outcome(job.name, "failed", f"{job.name}: not enough memory; close other programs, or use -j 1")
    finally:
        lease.end()
