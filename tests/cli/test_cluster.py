"""Work on several processes, or on a real Dask cluster on loopback, gives the serial results."""

import os
import signal
import socket
import threading
import time

import dask
import distributed
import numpy as np
import pytest
from joblib import Parallel, delayed

import steadfit as sf
from steadfit.cli import cluster

COMPARE = "compare clinic.csv --target outcome --ignore 5 --method wasserstein --repeats 1 --json"
FIT = "fit clinic.csv --target outcome --ignore biopsy --method dd-r-dro-pairs -o m"


def loopback_cluster(n_workers):
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def two_workers():
    # Dask would otherwise try the lost worker for half a minute.
    patience = dask.config.set({"distributed.comm.timeouts.connect": "3s"})
    with patience, loopback_cluster(2) as running:
        yield running


def jobs_done(running):
    groups = running.scheduler.task_prefixes.values()
    return sum(prefix.state_counts["memory"] for prefix in groups)


def test_jobs_change_nothing(clinic, run):
    run(FIT)
    serial = sf.load("m").predict_proba(clinic)
    run(f"{FIT} --jobs 2")
    np.testing.assert_array_equal(sf.load("m").predict_proba(clinic), serial)


@pytest.mark.parametrize("fit", [FIT, FIT.replace("--method dd-r-dro-pairs", "--shape flexible")])
def test_fit_on_a_cluster(fit, clinic, run, two_workers):
    run(fit)
    serial, before = sf.load("m").predict_proba(clinic), jobs_done(two_workers)
    run(f"{fit} --scheduler {two_workers.scheduler_address}")
    assert jobs_done(two_workers) > before
    np.testing.assert_array_equal(sf.load("m").predict_proba(clinic), serial)


def test_an_error_on_a_worker_reaches_the_caller(two_workers):
    fit = delayed(sf.WassersteinClassifier().fit)
    with cluster.on_cluster(two_workers.scheduler_address), pytest.raises(sf.InputError):
        Parallel(-1)(fit([[0], [1]], ["a", "a"]) for _ in range(2))


def test_compare_survives_the_loss_of_a_worker(clinic, run, two_workers):
    scheduler, before, lost = two_workers.scheduler, jobs_done(two_workers), []
    finished = threading.Event()

    def kill_a_busy_worker():
        while not lost and not finished.is_set():
            for nanny in two_workers.workers.values():
                busy = scheduler.workers[nanny.worker_address].processing
                if busy and not lost and jobs_done(two_workers) > before:
                    lost.append(nanny.worker_address)
                    os.kill(nanny.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            time.sleep(0.002)

    (killer := threading.Thread(target=kill_a_busy_worker)).start()
    try:
        spread = run(f"{COMPARE} --scheduler {two_workers.scheduler_address}")
    finally:
        finished.set()
        killer.join()
    assert len(lost) == 1
    assert lost[0] not in scheduler.workers
    assert spread.out == run(COMPARE).out


def test_no_scheduler_and_no_workers_are_named(clinic, run, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    with socket.socket() as reserved:  # ours, and never listening
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert "No Dask scheduler" in run(f"{FIT} --scheduler {address}", status=2).err
    with loopback_cluster(0) as idle:
        assert "no workers" in run(f"{FIT} --scheduler {idle.scheduler_address}", status=2).err
