"""Jobs on several threads."""

from threadpoolctl import threadpool_info, threadpool_limits

from imgsvd import parallel as module


def blas_threads():
    return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


def test_results_come_in_order_and_only_a_few_jobs_run_ahead(monkeypatch):
    monkeypatch.setattr(module, "usable_cores", lambda: 2)
    started = []
    results = module.side_by_side(lambda item: started.append(item) or -item, range(50), pixels=1)
    assert (next(results), len(started) <= 3) == (0, True)
    assert list(results) == list(range(-1, -50, -1))


def test_jobs_share_the_threads_of_blas_which_gets_them_back(monkeypatch):
    monkeypatch.setattr(module, "usable_cores", lambda: 2)
    with threadpool_limits(2):
        before = blas_threads()
        results = module.side_by_side(abs, range(9), pixels=1)
        next(results)
        assert blas_threads() == 1
        results.close()
        assert blas_threads() == before
