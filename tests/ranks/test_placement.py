"""--placement and --memory-limit in real jobs. On a GPU, several ranks exchange through NCCL."""

import re
import shutil

import pytest
from conftest import bytes_of, refusal, run, run_json


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_every_placement_gives_the_same_bytes_and_resumes_on_another(sample, device, feedback):
    run("split", sample, "--train", "train.csv", "--test", "test.csv")
    job = ["train", "train.csv", "--validation", "test.csv", "--feedback", feedback, "--iterations", 3, *device]
    one = run_json(*job, "--output", "one")
    assert (one["placement"], one["received_bytes_per_iteration"]) == ("resident", 0)
    sharded = run_json(*job, "--output", "model", "--placement", "sharded", "--checkpoint-every", 1, ranks=3)
    assert (sharded["placement"], sharded["validation"]) == ("sharded", one["validation"])
    assert sharded["received_bytes_per_iteration"] > 0
    assert bytes_of("model") == bytes_of("one")

    shutil.rmtree("model")
    notes = run(*job, "--output", "model", "--placement", "streamed", "--resume", ranks=2).stderr
    assert "placement: streamed, as asked" in notes
    assert "resuming after iteration 2" in notes
    assert bytes_of("model") == bytes_of("one")


def test_a_job_that_does_not_fit_whole_takes_the_next_placement(sample, device):
    job = ["train", sample, "--iterations", 2, *device]
    run(*job, "--output", "whole")
    if "cuda" not in device:
        # With few entries, whole tables are most of what a CPU's rank needs.
        run("generate", "--shape", "sample", "--entries", 3000, "--output", "few.csv")
        job = ["train", "few.csv", "--iterations", 2, "--factors", 256, "--threads", 1, *device]
        run(*job, "--output", "whole", "--overwrite")
        message = refusal(*job, "--output", "model", "--placement", "resident", "--memory-limit", "1K", ranks=3)
        needed = int(re.search(r"with --placement resident, the job needs (\d+) bytes", message)[1])
        notes = run(*job, "--output", "model", "--memory-limit", needed - 1, ranks=3).stderr
        assert f"placement: sharded, since resident needs {needed} bytes" in notes
        assert bytes_of("model") == bytes_of("whole")
        return
    for limit, placement in ((3 << 20, "streamed"), (400 << 10, "sharded")):
        result = run_json(*job, "--output", placement, "--memory-limit", limit)
        assert result["placement"] == placement
        assert result["peak_device_bytes"] <= limit
        assert bytes_of(placement) == bytes_of("whole")
