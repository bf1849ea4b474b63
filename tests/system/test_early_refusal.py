"""A training job that the hosts cannot hold is refused from the size of its input, and no other is."""

import re
import resource
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import refusal

LIMIT = 2 * 10**9
# A broken file comes first in every input, so a job that begins to read ends at once.
READ = "cannot read data/+first.parquet"
LINES = 100_000


def refusal_of(*flags, ranks=1):
    job = ["train", "data", "--output", "model", "--device", "cpu", "--threads", 1, *flags]
    return refusal(*job, ranks=ranks, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (LIMIT, LIMIT)))


def fill_folder(name, copies):
    """With links to one file, which take no room."""
    Path("data").mkdir()
    Path("data/+first.parquet").write_text("PAR1 and no more")
    for number in range(copies):
        Path(f"data/{number}-{name}").symlink_to(Path(name).resolve())


def write_text(copies, line, end=b""):
    Path("part.csv").write_bytes(b"user,item,rating\n" + line * LINES + end)
    fill_folder("part.csv", copies)


def write_parquet(copies):
    """The bad row stops those ranks that are not dealt the broken file."""
    ones = np.ones(10 * LINES, int)
    pq.write_table(pa.table({"user": ones, "item": ones, "rating": np.r_[np.nan, ones[1:]]}), "part.parquet")
    fill_folder("part.parquet", copies)


@pytest.mark.parametrize("ranks", [1, 2])
def test_parquet_is_refused_from_its_row_counts_with_the_ranks_that_would_do(ranks):
    write_parquet(200)
    message = refusal_of(ranks=ranks)
    assert "the data has at least 200000000 rows" in message
    assert "(2 GB) are allowed by ulimit -v" in message
    # Training takes 48 bytes for each entry, of which none may repeat. Arrow's allocator alone maps 1 GB of the limit.
    assert int(re.search(r"for the rows alone, (\d+) ranks would do", message)[1]) >= 48 * 200_000_000 / (LIMIT - 2**30)
    assert READ in refusal_of(ranks=3)


@pytest.mark.parametrize("line", [b"1,2,3\n", b'"ann","b",3\r\n', b"1,2,3\n\n,,\n"])
def test_text_is_refused_from_its_size_and_never_overcounted(line):
    write_text(1500, line)
    rows = int(re.search(r"at least (\d+) rows", refusal_of())[1])
    assert 0.85 * 1500 * LINES < rows < 1500 * LINES


def test_rows_that_fit_once_they_are_merged_are_read():
    write_parquet(90)
    assert READ in refusal_of()


@pytest.mark.parametrize(
    ("line", "end"),
    [(b"1,2,3\n" + b"\n" * 20, b""), (b"1,2,3\n", (b"1," + b"x" * 4000 + b",3\n") * 500)],
    ids=["blank lines", "longer lines at the end"],
)
def test_bytes_that_are_no_rows_do_not_count(line, end):
    write_text(900, line, end)
    assert READ in refusal_of()


def test_lines_within_quotes_do_not_count():
    Path("part.csv").write_text("user,item,rating,review\n" + ('1,2,3,"' + "ab\n" * 50 + '"\n') * 2000)
    fill_folder("part.csv", 1500)
    assert READ in refusal_of()
