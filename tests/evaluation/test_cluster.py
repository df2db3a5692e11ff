"""Against a real Dask cluster of two worker processes, on loopback."""

import json
import socket

import numpy as np
import pandas as pd
import pytest

from bagwise import evaluate, load, read, save
from bagwise.cli import main
from bagwise.datasets import make_bags
from bagwise.evaluation import fit_model

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
DATA = make_bags(60, shift=3, random_state=0)


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize("options", [{}, {"tune": True, "groups": np.arange(60) // 2}])
def test_folds_run_on_the_workers_and_score_the_same(client, options):
    before = tasks_run(client)
    there = evaluate("bag-misvm", DATA, folds=4, scheduler=client.scheduler.address, **options)
    after = tasks_run(client)
    assert sum(after.values()) - sum(before.values()) == 4
    here = evaluate("bag-misvm", DATA, folds=4, **options)
    pd.testing.assert_frame_equal(there.predictions, here.predictions)


def test_tuning_runs_on_the_workers_and_is_saved(client, tmp_path):
    before = sum(tasks_run(client).values())
    save(fit_model("bag-misvm", DATA, tune=True, scheduler=client), tmp_path / "model")
    assert sum(tasks_run(client).values()) > before
    here = fit_model("bag-misvm", DATA, tune=True)
    np.testing.assert_array_equal(
        load(tmp_path / "model").cv_results_["mean_test_score"], here.cv_results_["mean_test_score"]
    )


def test_the_command_line_sends_paths_of_lazy_bags(client, tmp_path, capsys):
    for index, bag in enumerate(DATA.bags):
        np.save(tmp_path / f"{index:02}.npy", bag)
    table = pd.DataFrame({"slide": [f"{index:02}" for index in range(60)], "label": DATA.labels})
    table.to_csv(tmp_path / "labels.csv", index=False)
    command = ["evaluate", str(tmp_path), "--lazy", "--folds", "3", "--json"]
    assert main([*command, "--scheduler", client.scheduler.address]) == 0
    (result,) = json.loads(capsys.readouterr().out)
    assert result["accuracy"] == evaluate("bag-misvm", read(tmp_path, lazy=True), folds=3).accuracy


def test_a_mistake_on_a_worker_comes_back_as_it_is(client):
    with pytest.raises(ValueError, match="C must be"):
        evaluate("bag-misvm", DATA, folds=3, params={"C": -1}, scheduler=client)


def test_an_unreachable_scheduler_gives_one_sentence(capsys):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Taken, but not listening.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert main(["evaluate", "digits", "--scheduler", address]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "No Dask scheduler answered" in line


def test_losing_a_worker_half_way_changes_no_score(client):
    """Last, since it leaves the cluster with one worker."""

    def stop_one(done, total):
        if done == total // 2:
            client.sync(next(iter(client.cluster.workers.values())).process.process.kill)

    options = {"folds": 10, "repeats": 4}
    workers = set(tasks_run(client))
    there = evaluate("bag-misvm", DATA, scheduler=client, progress=stop_one, **options)
    assert workers - set(client.scheduler_info()["workers"])
    here = evaluate("bag-misvm", DATA, **options)
    pd.testing.assert_frame_equal(there.predictions, here.predictions)
