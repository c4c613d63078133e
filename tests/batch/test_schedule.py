import threading
import time
from pathlib import Path

import pytest

from imgsvd import Error
from imgsvd.batch.delivery import Outcome
from imgsvd.batch.plan import Batch, Job
from imgsvd.batch.schedule import PIXELS_AT_ONCE, run


def batch_of(*names):
    return Batch(force=False, recursive=False, jobs=[Job(str(name), Path("in"), Path("out")) for name in names])


def test_small_images_run_side_by_side_on_a_thread_each():
    together = threading.Barrier(3, timeout=30)

    def task(job, batch, lease):
        lease.admit(1000, 1000)
        together.wait()
        return Outcome(job.name, "done", f"{lease.threads} thread")

    outcomes = list(run(batch_of(*"abcdef"), task, 3))
    assert [(outcome.name, outcome.message) for outcome in outcomes] == [(name, "1 thread") for name in "abcdef"]


def test_no_more_pixels_or_threads_are_in_work_than_allowed():
    working, seen = {}, []

    def task(job, batch, lease):
        lease.admit(int(job.name), 1)
        working[lease] = (int(job.name), lease.threads)
        seen.append(list(working.copy().values()))
        time.sleep(0.005)
        del working[lease]
        return Outcome(job.name, "done")

    list(run(batch_of(*[12 * 10**6, 120 * 10**6, 40 * 10**6, 40 * 10**6, 10**6, 10**6] * 4), task, 8))
    for moment in seen:
        assert len(moment) == 1 or sum(pixels for pixels, _ in moment) <= PIXELS_AT_ONCE
        assert sum(threads for _, threads in moment) <= 8
    assert [(120 * 10**6, 8)] in seen


def test_a_lone_image_gets_all_the_cores():
    def task(job, batch, lease):
        lease.admit(10, 10)
        return Outcome(job.name, "done", str(lease.threads))

    assert next(run(batch_of("a"), task, 4)).message == "4"


@pytest.mark.parametrize("failure", [Error("broken"), MemoryError()])
def test_a_failure_frees_its_cores_and_stops_no_other_job(failure):
    def task(job, batch, lease):
        lease.admit(PIXELS_AT_ONCE, 1)
        if job.name == "bad":
            raise failure
        return Outcome(job.name, "done")

    bad, good = run(batch_of("bad", "good"), task, 2)
    assert (bad.status, bad.message[:5], good.status) == ("failed", "bad: ", "done")


def test_only_a_few_jobs_are_started_ahead():
    started = []
    outcomes = run(batch_of(*range(5000)), lambda job, *_: started.append(job) or Outcome(job.name, "done"), 2)
    next(outcomes)
    time.sleep(0.05)
    outcomes.close()
    assert len(started) < 50
