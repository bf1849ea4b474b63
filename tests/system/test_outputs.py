"""How every command writes its output: where, with whose leave, and beside other jobs and readers."""

import itertools
import os
import re
import shutil
import stat
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from conftest import ENVIRONMENT, bytes_of, command, refusal, run, run_json, write_events

NO_EXCHANGE = "renameat2:error=EINVAL"
TRAIN = [
    "train",
    "r.csv",
    "--factors",
    2,
    "--iterations",
    1,
    "--feedback",
    "implicit",
    "--device",
    "cpu",
    "--threads",
    1,
]
AGAIN = [*TRAIN, "--output", "m", "--overwrite"]
TABLES = [
    "recommend m --output out.csv",
    "similar m --output out.parquet",
    "predict m r.csv --output out.csv.gz",
    "export m --format implicit --output out.npz",
    "generate --shape sample --entries 5000 --output out.csv",
    "split r.csv --test rest.csv --train out.csv",
]


@pytest.fixture(autouse=True)
def first_model(in_temporary_folder):
    write_events("r.csv")
    run(*TRAIN, "--output", "m")


@contextmanager
def waiting_for_data(*arguments):
    """A job that has claimed its outputs, and reads the pipe that this gives."""
    os.mkfifo("pipe")
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as job:
        with Path("pipe").open("w") as pipe:
            yield job, pipe
        job.communicate()
    Path("pipe").unlink()


@pytest.mark.parametrize("line", TABLES)
def test_a_second_run_replaces_a_file_through_its_link_and_keeps_its_permissions(line):
    *_, name = arguments = line.split()
    run(*arguments)
    first = Path(name).read_bytes()
    Path("kept").mkdir()
    target = Path(name).rename(f"kept/{name}")
    target.write_text("old")
    target.chmod(0o640)
    Path(name).symlink_to(target)
    run(*arguments)
    assert (Path(name).is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (True, first, 0o640)
    assert os.listdir("kept") == [name]


@pytest.mark.parametrize("line", TABLES)
def test_a_pipe_is_written_straight(line):
    *_, name = arguments = line.split()
    run(*arguments)
    expected = Path(name).read_bytes()
    Path(name).unlink()
    os.mkfifo(name)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path(name).read_bytes)
        run(*arguments)
    assert (received.result(), Path(name).is_fifo()) == (expected, True)


def test_a_descriptor_is_written_where_the_shell_stands():
    Path("stdout").symlink_to("/proc/self/fd/1")
    line = " ".join(command("recommend", "m", "--user", 1, "--output", "stdout"))
    subprocess.run(f"(echo before; {line}; echo after) > got", shell=True, check=True)
    assert Path("got").read_text() == f"before\n{run('recommend', 'm', '--user', 1).stdout}after\n"


def test_a_model_is_replaced_through_its_link_and_keeps_its_permissions():
    run(*AGAIN, "--keep-previous")
    before = bytes_of("m")
    Path("m").rename("real").chmod(0o750)
    Path("real/user_ids.txt").chmod(0o600)
    Path("m").symlink_to("real")
    run(*AGAIN, "--seed", 1, "--keep-previous")
    assert Path("m").is_symlink() and bytes_of("real") != before == bytes_of("m.previous")
    for folder in ("real", "m.previous"):
        assert [stat.S_IMODE(Path(folder, name).stat().st_mode) for name in (".", "user_ids.txt")] == [0o750, 0o600]


@pytest.mark.parametrize("line", TABLES)
def test_a_failed_write_names_the_reason(line):
    *arguments, name = line.split()
    assert re.search(f"nowhere/{name}: No such file", refusal(*arguments, f"nowhere/{name}"))
    Path(name).symlink_to("/dev/full")
    assert re.search(f"{name}: .*No space left", refusal(*arguments, name, status=1))
    assert sorted(os.listdir()) == ["m", name, "r.csv"]


@pytest.mark.parametrize("line", ["recommend m", "info m", "evaluate m r.csv"])
def test_a_full_stdout_names_the_reason(line):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command(*line.split()), stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


def test_ids_that_are_not_utf8_never_reach_parquet():
    Path("r.csv").write_bytes(b"user,item\ncaf\xe9,x\xe9\nb,y\n")
    run(*AGAIN)
    for line in ("recommend m --output out.parquet", "export m --format parquet --output out"):
        assert "not UTF-8" in refusal(*line.split())
    assert sorted(os.listdir()) == ["m", "r.csv"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("train pipe --output m --overwrite", "align m --to m --output m/ --overwrite"),
        ("train pipe --output a --checkpoint-dir saved", "train r.csv --output b --checkpoint-dir saved"),
        ("train pipe --output a --stages polar", "polar m/user_factors.npy --output a.polar"),
        ("nmf pipe --output a --iterations 1", "train r.csv --output a"),
        ("split pipe --train a.csv --test b.csv", "recommend m --output b.csv"),
    ],
)
def test_a_second_writer_is_refused_and_the_first_goes_on(first, second):
    with waiting_for_data(*first.split()) as (job, pipe):
        assert f"another job (process {job.pid} on " in refusal(*second.split())
        pipe.write(Path("r.csv").read_text())
    assert job.returncode == 0
    assert not list(Path().glob(".*"))


def test_a_job_of_several_matrices_keeps_those_it_has_finished_from_a_second():
    for name in ("a.csv", "b.csv"):
        shutil.copy("r.csv", name)
    flags = ["--output", "topics", "--iterations", 1, "--overwrite"]
    with waiting_for_data("nmf", "a.csv", "pipe", *map(str, flags)) as (job, pipe):
        first = bytes_of("topics/a")
        assert f"another job (process {job.pid} on " in refusal("nmf", "b.csv", "a.csv", *flags, "--seed", 5)
        pipe.write(Path("r.csv").read_text())
    assert (job.returncode, bytes_of("topics/a"), sorted(os.listdir("topics"))) == (0, first, ["a", "pipe"])


def test_only_what_a_dead_job_left_is_removed():
    Path(".a.csv.partial-notes").touch()
    with waiting_for_data("split", "pipe", "--train", "a.csv", "--test", "b.csv") as (job, _):
        staged = set(Path().glob(".[ab].csv.partial-[0-9]*"))
        run("recommend", "m", "--output", "c.csv")
        refusal("recommend", "m", "--output", "a.csv")
        job.kill()
    assert len(staged) == 2 and all(path.exists() for path in staged)
    run("split", "r.csv", "--train", "a.csv", "--test", "b.csv")
    assert list(Path().glob(".*")) == [Path(".a.csv.partial-notes")]


@pytest.mark.parametrize(("pairs", "exchange"), [(200, True), (30, False)])
def test_simultaneous_jobs_lose_no_model_and_a_reader_sees_no_damage(pairs, exchange, strace):
    under = () if exchange else strace(NO_EXCHANGE, "rename:delay_exit=5ms")
    finished = threading.Event()
    answers = set()
    for seed in (1, 2):
        run(*AGAIN, "--seed", seed)
        answers.add(run("recommend", "m", "--user", 1, "--device", "cpu").stdout)

    def read():
        seen = []
        while not finished.is_set():
            seen.append(run("recommend", "m", "--user", 1, "--device", "cpu", "--threads", 1).stdout)
        return seen

    with ThreadPoolExecutor(3) as pool:
        reader = pool.submit(read)
        try:
            for _ in range(pairs):
                both = list(pool.map(lambda seed: run(*AGAIN, "--seed", seed, under=under, status=None), (1, 2)))
                assert all(done.returncode == 0 or "another job" in done.stderr for done in both), both
                assert any(done.returncode == 0 for done in both)
        finally:
            finished.set()
    assert reader.result() and set(reader.result()) <= answers
    assert sorted(os.listdir()) == ["m", "r.csv"]


def test_a_reader_that_a_swap_overtakes_reads_the_new_model(strace):
    slow = strace("pread64:delay_exit=1s:when=1", log="log", flags=["-P", Path("m/model.json").absolute()])
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(run_json, "info", "m", under=slow)
        while not reader.done() and not (Path("log").exists() and "pread64" in Path("log").read_text()):
            pass
        run(*AGAIN, "--seed", 7)
    assert reader.result()["options"]["seed"] in (0, 7)


def test_a_reader_finds_a_model_wherever_two_renames_fall_among_its_first_looks(strace):
    watched = [flag for name in ["m", ".m.old", *Path("m").iterdir()] for flag in ("-P", name)]
    slow = strace("%%stat:delay_exit=20ms:when=1..10", log="log", flags=["-e", "trace=%%stat", *watched])

    def wait_for(reader, looks):
        while not reader.done() and Path("log").read_text().count("\n") < looks:
            time.sleep(0.001)

    for gone, back in itertools.combinations(range(1, 11), 2):
        shutil.copytree("m", "new")
        Path("log").write_text("")
        with ThreadPoolExecutor() as pool:
            reader = pool.submit(run_json, "info", "m", under=slow)
            wait_for(reader, gone)
            Path("m").rename(".m.old")
            wait_for(reader, back)
            Path("new").rename("m")
            shutil.rmtree(Path(".m.old").rename("old"))
        assert reader.result()["options"]["seed"] == 0, (gone, back)


@pytest.mark.parametrize("lacking", [(), ("flock:error=ENOSYS",)])
def test_a_kill_between_the_two_renames_leaves_the_old_model_to_read(strace, lacking):
    before = bytes_of("m")
    Path("m").rename(".m.old")
    assert run_json("info", "m")["users"] == 30
    assert "already holds a model" in refusal(*TRAIN, "--output", "m", under=strace(*lacking))
    assert (bytes_of("m"), sorted(os.listdir())) == (before, ["m", "r.csv"])


def test_folders_that_cannot_be_deleted_hinder_nothing(strace):
    """As on NFS, while a reader has one of their files open."""
    busy = strace(NO_EXCHANGE, "rmdir,unlinkat:error=ENOTEMPTY")
    for seed in (1, 2):
        run("train", "r.csv", "--output", "m", "--overwrite", "--seed", seed, "--checkpoint-every", 3, under=busy)
    assert run_json("info", "m")["options"]["seed"] == 2 and list(Path().glob(".m.partial-*"))
    run(*AGAIN)
    assert (sorted(os.listdir()), os.listdir("m.checkpoints")) == (["m", "m.checkpoints", "r.csv"], [])


def test_a_link_to_the_previous_model_is_refused():
    Path("m").symlink_to(Path("m").rename("m.previous"))
    assert "would keep nothing" in refusal(*AGAIN, "--keep-previous")


def test_a_file_system_without_locks_or_links_still_takes_every_output(strace):
    plain = strace("flock:error=ENOSYS", "link,linkat,symlink,symlinkat:error=EPERM", NO_EXCHANGE)
    before = bytes_of("m")
    Path(".m.partial-1-1").mkdir()
    run(*AGAIN, "--seed", 1, "--keep-previous", under=plain)
    assert bytes_of("m") != before == bytes_of("m.previous")
    for seed in (1, 2):
        run("split", "r.csv", "--train", "a.csv", "--test", "b.csv", "--seed", seed, under=plain)
    assert len(Path("a.csv").read_text().splitlines() + Path("b.csv").read_text().splitlines()) == 302
    assert list(Path().glob(".*")) == [Path(".m.partial-1-1")]  # it may be a live job's


def test_folders_that_cannot_be_renamed_are_found_before_reading(strace):
    fixed = strace("rename,renameat,renameat2:error=ENOSYS")
    for line in ("train absent.csv --output a", "nmf absent.csv --output a", "align absent --to m --output a"):
        assert "a folder cannot be renamed there" in refusal(*line.split(), under=fixed)
    assert sorted(os.listdir()) == ["m", "r.csv"]


def test_a_model_that_cannot_be_put_in_place_is_left_where_the_message_says():
    before = bytes_of("m")
    with waiting_for_data("train", "pipe", "--output", "m", "--overwrite") as (job, pipe):
        Path("m/notes.md").touch()
        pipe.write(Path("r.csv").read_text())
        pipe.close()
        message = job.stderr.read()
    assert (job.returncode, bytes_of("m"), "notes.md" in message) == (1, before, True)
    Path("m/notes.md").unlink()
    run(*AGAIN)
    assert run_json("info", re.search("It is left at (.*)", message)[1])["feedback"] == "explicit"


@pytest.mark.parametrize("manifest", [None, "", '{"format_version": 1, "kind": "als", "factors": 2}', "[" * 100])
def test_overwriting_replaces_a_damaged_model(manifest):
    before = bytes_of("m")
    Path("m/model.json").unlink() if manifest is None else Path("m/model.json").write_text(manifest)
    assert "model.json" in refusal("info", "m")
    assert "--overwrite" in refusal(*TRAIN, "--output", "m")
    run(*AGAIN)
    assert bytes_of("m") == before


def test_a_damaged_model_does_not_push_out_the_previous_one():
    before = bytes_of("m")
    run(*AGAIN, "--seed", 1, "--keep-previous")
    factors = Path("m/item_factors.npy")
    factors.write_bytes(factors.read_bytes()[:-4] + b"oops")
    run(*AGAIN, "--seed", 2, "--keep-previous")
    assert bytes_of("m.previous") == before


@pytest.mark.parametrize("name", ["data", "version"])
def test_a_file_that_is_named_like_a_key_of_the_manifest_is_not_deleted(name):
    shutil.copy("r.csv", f"m/{name}")
    assert f"also holds {name}" in refusal(*AGAIN)


def test_another_programs_files_are_not_taken_for_a_damaged_model():
    Path("theirs").mkdir()
    for name in ("user_factors.npy", "item_factors.npy", "job.toml"):
        shutil.copy(f"m/{name}", "theirs")
    Path("theirs/model.json").write_text("{}")
    assert "is not a model" in refusal(*TRAIN, "--output", "theirs", "--overwrite")


def test_a_disk_without_room_for_the_model_is_warned_of_before_training(sample):
    Path("small").mkdir()
    on_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=200k none small && exec "$@"', "sh"]
    if subprocess.run([*on_small_disk, "true"], capture_output=True).returncode != 0:
        pytest.skip("no file system may be mounted here")
    said = run("train", sample, "--output", "small/model", "--iterations", 1, under=on_small_disk, status=1).stderr
    assert said.index("make room before training ends") < said.index("iteration 1/1") < said.index("No space left")
