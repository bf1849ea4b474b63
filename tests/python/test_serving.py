"""A model behind a server: forks, threads, Ctrl-C, and files that are replaced or damaged."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import halfstep
import numpy as np
import pytest
from answers import ratings_table
from conftest import ROOT

DATA = ratings_table()
PRELUDE = """
import multiprocessing, os, threading
import numpy as np
import halfstep

draw = np.random.default_rng(0).integers
data = {"user": draw(0, 3000, 200_000), "item": draw(0, 2000, 200_000)}

def in_children(work, inputs):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map_async(work, inputs).get(timeout=60)
"""


def succeed(script):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python")}
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script], env=environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr


def test_forked_workers_answer_and_train():
    succeed("""
model = halfstep.ALS(8, iterations=2, threads=2, device="cpu").fit(data)
model.save("model")
models = [model, halfstep.ALS.load("model", threads=2, device="cpu"), halfstep.Recommender("model", device="cpu")]

def answers(which):
    one = models[which]
    lists = [one.recommend(1), one.recommend(), one.recommend(history=data), one.audience(5), one.similar_items()]
    again = halfstep.ALS(8, iterations=2, threads=2, device="cpu").fit(data)
    return [table["score"].tolist() for table in lists], again.item_factors.tolist()

before = in_children(answers, range(3))
assert before == [answers(0)] * 3 == in_children(answers, range(3))
""")


def test_a_fork_beside_busy_threads_leaves_the_child_free():
    succeed("""
model = halfstep.ALS(8, iterations=1, threads=2, device="cpu").fit(data)
done = threading.Event()

def ask_for_ever():
    while not done.is_set():
        model.recommend()

def best(user):
    return model.recommend()["item"][10 * user]

threading.Thread(target=ask_for_ever).start()
try:
    for _ in range(5):
        assert in_children(best, [1, 2]) == [best(1), best(2)]
finally:
    done.set()
""")


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_child_is_told_why_it_cannot_use_its_parents_gpu(device):
    succeed("""
halfstep.ALS(8, iterations=1, device="cuda").fit(data).save("model")
on_gpu, anywhere = (halfstep.Recommender("model", device=device) for device in ("cuda", "auto"))
expected = on_gpu.recommend()["score"]
anywhere.recommend()

def ask(_):
    assert np.allclose(anywhere.recommend()["score"], expected, atol=1e-5)
    try:
        on_gpu.recommend(1)
    except ValueError as error:
        return str(error)

assert "was forked" in in_children(ask, [0])[0]
""")


def test_eight_threads_query_one_model_beside_a_running_fit(device):
    def answers(model, user):
        rows = DATA[DATA["user"] == user]
        lists = model.recommend(user), model.recommend(), model.recommend(history=rows), model.similar_users(user)
        return [table["score"].tolist() for table in lists], model.evaluate(DATA, keep_seen=True)["ndcg"]

    halfstep.ALS(8, feedback="implicit", device=device[1]).fit(DATA).save("model")
    alone, shared = (halfstep.ALS.load("model", device=device[1]) for _ in range(2))
    users = alone.user_ids[:32]
    fitting, answered = threading.Event(), threading.Event()

    def hold_the_fit(_step):
        fitting.set()
        if answered.is_set():
            raise InterruptedError

    with ThreadPoolExecutor(9) as pool:
        fit = pool.submit(halfstep.ALS(8, iterations=10**9, device=device[1]).fit, DATA, callback=hold_the_fit)
        try:
            assert fitting.wait(60)
            together = list(pool.map(lambda user: answers(shared, user), users, timeout=120))
            assert not fit.done()
        finally:
            answered.set()
        assert isinstance(fit.exception(60), InterruptedError)
    assert together == [answers(alone, user) for user in users]


@pytest.fixture(scope="module")
def large():
    """Each question about everyone takes many seconds."""
    ids = np.arange(100_000)
    data = {"user": ids, "item": ids[::-1]}
    return halfstep.ALS(32, iterations=1, threads=1, device="cpu").fit(data), data


@pytest.mark.parametrize("call", ["recommend", "similar_items", "audience", "evaluate"])
def test_ctrl_c_stops_a_long_call(large, call):
    model, data = large
    handled = []

    def interrupt(_number, frame):
        handled.append(frame.f_code.co_name)
        if len(handled) == 3:
            raise KeyboardInterrupt

    # Signals that come while none is handled count as one, so a third is handled only if the call keeps looking.
    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.3, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.evaluate(data, keep_seen=True) if call == "evaluate" else getattr(model, call)()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert len(model.recommend(1)["item"]) == 10


def test_a_recommender_outlasts_its_folder():
    models = [halfstep.ALS(4, seed=seed, device="cpu").fit(DATA) for seed in (0, 1)]
    models[0].save("model")
    opened = halfstep.Recommender("model")
    models[1].save("model", overwrite=True)
    reopened = halfstep.Recommender("model")
    shutil.rmtree("model")
    for served, model in zip((opened, reopened), models, strict=True):
        assert served.recommend("u1")["score"].tolist() == model.recommend("u1")["score"].tolist()


@pytest.mark.parametrize("name", ["user_factors.npy", "user_ids.txt", "seen_items.npy", "seen_offsets.npy"])
def test_only_the_blocks_that_are_used_are_checked(name):
    users = np.arange(10**6, 10**6 + 600_000)
    model = halfstep.ALS(2, iterations=1, device="cpu").fit({"user": users, "item": users % 1000})
    model.save("model")
    with Path("model", name).open("r+b") as file:
        file.seek(-3, os.SEEK_END)
        file.write(b"!")
    served = halfstep.Recommender("model")
    for user in users[[0, 1023, 1024, 5000]]:
        assert served.recommend(user)["score"].tolist() == model.recommend(user)["score"].tolist()
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        served.recommend(users[-1])


@pytest.mark.parametrize("name", ["format-1", "format-1-nmf", "format-1-sequence"])
def test_released_models_are_served(name):
    folder = ROOT / "tests/fixtures" / name
    served, loaded = halfstep.Recommender(folder, device="cpu"), halfstep.ALS.load(folder, device="cpu")
    for user in loaded.user_ids:
        lists = [model.recommend(user, keep_seen=True) for model in (served, loaded)]
        assert len(lists[0]["item"]) == len(loaded.item_ids)
        assert all(lists[0][column].tolist() == lists[1][column].tolist() for column in ("item", "score"))
    if name == "format-1":
        with pytest.raises(ValueError, match="too old"):
            served.predict(loaded.user_ids[0], loaded.item_ids[0], clip=True)
