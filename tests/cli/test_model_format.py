"""What docs/model-format.md promises of format 2, read with NumPy and zlib alone."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, bytes_of, refusal, run, run_json, write_events


def manifest_of(model):
    return json.loads(Path(model, "model.json").read_text())


def rewrite(model, **changes):
    manifest = manifest_of(model) | changes
    del manifest["crc32"]
    manifest["crc32"] = zlib.crc32(json.dumps(manifest, separators=(",", ":"), ensure_ascii=False).encode())
    Path(model, "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("ranks", [1, 3])
def test_blocks_have_checksums_and_ids_an_index(ranks):
    Path("r.csv").write_text("user,item\n" + "".join(f"{'u' * 200}{row},{row % 2500}\n" for row in range(12_000)))
    job = ["--factors", 48, "--iterations", 4, "--checkpoint-every", 1]
    run("train", "r.csv", "--output", "m", *job, ranks=ranks)
    # The third checkpoint links to the first one's ids.
    for model in (Path("m"), Path("m.checkpoints/iteration-0000000003")):
        manifest = manifest_of(model)
        size = manifest["block_bytes"]
        assert {name for name, file in manifest["files"].items() if "blocks" in file} == {
            "user_ids.txt",
            "user_factors.npy",
        }
        for name, file in manifest["files"].items():
            data = (model / name).read_bytes()
            sums = "".join(f"{zlib.crc32(data[at : at + size]):08x}" for at in range(0, len(data), size))
            assert file.get("blocks", f"{file['crc32']:08x}") == sums
        for side in ("user", "item"):
            ends = np.flatnonzero(np.fromfile(model / f"{side}_ids.txt", np.uint8) == ord("\n"))
            starts = np.append(0, ends[:-1] + 1)[:: manifest["indexed_ids"]]
            assert np.load(model / f"{side}_id_index.npy").tolist() == starts.tolist()


@pytest.fixture
def model():
    write_events("r.csv")
    run("nmf", "r.csv", "--output", "m", "--factors", 2, "--iterations", 2)
    return Path("m")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_listed_file_is_checked_though_nothing_reads_it(model, ranks):
    Path("test.csv").write_text("user,item\n1,1\n")
    whole = (model / "W.npy").read_bytes()
    for damaged in (b"", whole[:-1] + bytes([whole[-1] ^ 1]), None):
        (model / "W.npy").unlink() if damaged is None else (model / "W.npy").write_bytes(damaged)
        assert "W.npy" in refusal("evaluate", model, "test.csv", ranks=ranks)
        assert "W.npy" in refusal("info", model)


def test_later_additions_are_passed_over_unless_the_model_needs_them(model):
    rewrite(model, novelty={"a": 1})
    run("info", model)
    rewrite(model, needs=["novelty"])
    assert "needs a later halfstep" in refusal("info", model)


def test_nesting_is_limited(model):
    rewrite(model, deep=json.loads("[" * 30 + "]" * 30))
    run("info", model)
    (model / "model.json").write_text('{"format_version": 1, "crc32": 1, "x": ' + "[" * 200_000 + "]" * 200_000 + "}")
    assert "nests more than 32 levels" in refusal("info", model)


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/fixtures").glob("format-*")), ids=lambda path: path.name)
def test_a_model_of_any_version_says_so_and_can_be_replaced(stored):
    assert run_json("info", stored)["format_version"] == int(stored.name.split("-")[1])
    shutil.copytree(stored, "m")
    write_events("r.csv")
    run("train", "r.csv", "--output", "m", "--overwrite", "--keep-previous")
    assert bytes_of("m.previous") == bytes_of(stored)
