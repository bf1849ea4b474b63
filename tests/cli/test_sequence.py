"""The next-item model, on events in which each item is mostly followed by the next."""

import random
from pathlib import Path

import halfstep
import numpy as np
import pandas as pd
import pytest
from conftest import bytes_of, history_of, refusal, rows_of, run, run_json

SMALL = ["--batch", 64, "--noise-samples", 20, "--learning-rate", 0.01]


@pytest.fixture
def events():
    draw = random.Random(0)
    starts = [draw.randrange(100) for _ in range(300)]
    rows = [
        f"{user},{(start + time) % 100},{10**9 + time}\n" for user, start in enumerate(starts) for time in range(12)
    ]
    Path("ordered.csv").write_text("user,item\n" + "".join(row.rpartition(",")[0] + "\n" for row in rows))
    Path("events.csv").write_text("user,item,timestamp\n" + "".join(draw.sample(rows, len(rows))))
    Path("next.csv").write_text("".join(f"{user},{(start + 12) % 100}\n" for user, start in enumerate(starts)))
    run("train", "events.csv", "--output", "base", "--factors", 16, "--device", "cpu")
    return ["sequence", "base", "events.csv", *SMALL]


@pytest.mark.parametrize(
    "flags", ["", "--memory fofe", "--memory scalar --activation sigmoid", "--loss nce"], ids=lambda flags: flags or "-"
)
def test_it_learns_the_direction_that_als_cannot(events, device, flags):
    result = run_json(*events, "--output", "model", *flags.split(), *device)
    held_out = [line["held_out_loss"] for line in history_of("model")]
    assert result["kept_epoch"] == np.argmin(held_out) + 1
    assert result["epochs"] == min(10, result["kept_epoch"] + 1)
    base, model = (run_json("evaluate", name, "next.csv", "--k", 1)["recall"] for name in ("base", "model"))
    assert base < 0.7 < 0.9 < model


def test_histories_run_the_network(events, device):
    run(*events, "--output", "model", *device)
    assert (np.load("model/user_factors.npy")[:, 16] == 1).all()
    own = run("recommend", "model", *device).stdout
    assert run("recommend", "model", "--history", "events.csv", *device).stdout == own
    Path("new.csv").write_text("user,item,time\nnew,42,2024-01-03\nnew,40,2024-01-01\nnew,41,2024-01-02\n")
    assert rows_of(run("recommend", "model", "--history", "new.csv", *device).stdout)[0]["item"] == "43"
    assert "no time column" in refusal("recommend", "model", "--history", "ordered.csv")
    run("export", "model", "--format", "implicit", "--output", "model.npz")
    assert np.load("model.npz")["factors"] == 17
    assert "of kind sequence" in refusal("train", "events.csv", "--output", "model", "--factors", 17, "--resume")
    loaded = halfstep.ALS.load("model", device=device[1])
    for dates in ([], ["time"]):
        assert loaded.recommend(history=pd.read_csv("new.csv", parse_dates=dates))["item"][0] == 43
    assert "already of kind sequence" in refusal("sequence", "model", "events.csv", "--output", "other")


def test_the_same_events_give_the_same_bytes_however_they_come(events, device):
    run(*events, "--output", "model", *device)
    assert "--file-order" in refusal("sequence", "base", "ordered.csv", "--output", "other")
    with Path("ordered.csv").open("a") as file:
        file.write("5,zebra\nstranger,zebra\n")
    done = run("sequence", "base", "ordered.csv", "--output", "other", "--file-order", *SMALL, *device)
    assert "skipped 2 events" in done.stderr
    assert bytes_of("other") == bytes_of("model")

    Path("job.toml").write_text('[train]\nstages = ["sequence"]\n[sequence]\nbatch = 64\nlearning-rate = 0.01\n')
    run("train", "events.csv", "--config", "job.toml", "--output", "staged", "--factors", 16, *device, ranks=2)
    run("sequence", "staged", "events.csv", "--output", "alone", *SMALL, *device)
    assert bytes_of("staged.sequence") == bytes_of("alone")
