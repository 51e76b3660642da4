import threading

import pytest

from causal_widgets.core.run import Run
from causal_widgets.errors import Cancelled


def test_results_keep_their_order_and_progress_ends_at_one(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    seen = []
    run = Run(progress=lambda *report: seen.append(report))
    nested = run.map(lambda k: run.map(lambda j: k * j, range(3), "inner"), range(3), "outer")
    assert nested == [[0, 0, 0], [0, 1, 2], [0, 2, 4]]
    assert seen[-1] == ("outer", 1.0) and {doing for doing, _ in seen} == {"outer"}


def test_cancel_does_not_wait_for_a_task_that_cannot_be_stopped():
    run, release, finished = Run(), threading.Event(), threading.Event()

    def stuck(_):
        run.cancel.set()
        release.wait(60)
        finished.set()

    with pytest.raises(Cancelled):
        run.map(stuck, [0], "waiting")
    assert not finished.is_set()
    release.set()


def test_an_interrupt_stops_the_tasks_too():
    stopped, started = threading.Event(), threading.Event()

    def interrupt(doing, share):
        started.wait(60)
        raise KeyboardInterrupt

    def endless(_):
        started.set()
        with pytest.raises(Cancelled):
            while not stopped.wait(0.01):
                run.check()
        stopped.set()

    run = Run(progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        run.map(endless, [0], "looping")
    assert stopped.wait(60)


def test_a_failed_task_raises_and_leaves_the_run_usable():
    run = Run()
    with pytest.raises(ZeroDivisionError):
        run.map(lambda k: 1 / k, [1, 0, 2], "dividing")
    assert run.map(abs, [-1], "again") == [1]
