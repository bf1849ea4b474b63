"""One table, written in each form that is read, gives the same model on 1 and 3 ranks."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from conftest import bytes_of, run

QUICK = ["--factors", 2, "--iterations", 1, "--device", "cpu", "--overwrite"]


def drawn(seed, users=60, items=25, rows=500):
    """Distinct pairs in any order. Ids start at 1, and some are never drawn."""
    draw = np.random.default_rng(seed)
    cells = draw.choice(users * items, rows, replace=False)
    return pd.DataFrame({"user": cells // items + 1, "item": cells % items + 1, "rating": draw.integers(1, 6, rows)})


def trained(data, *flags, ranks=1):
    run("train", data, *flags, "--output", "model", *QUICK, ranks=ranks)
    return bytes_of("model")


def text(content, name="data"):
    Path(name).write_bytes(gzip.compress(content.encode(), 1) if name.endswith(".gz") else content.encode())
    return [name]


def blocks_of(frame, end="\n"):
    return {
        item: f"{item}:{end}" + "".join(f"{row.user},{row.rating},2005-09-06{end}" for row in rows.itertuples())
        for item, rows in frame.groupby("item")
    }


def block_folder(frame):
    Path("data").mkdir()
    for item, block in blocks_of(frame).items():
        text(block, f"data/mv_{item:07}.txt")
    return ["data"]


def key_folders(frame, keys, write):
    for values, rows in frame.groupby(keys):
        folder = Path("data", *(f"{key}={value}" for key, value in zip(keys, values, strict=True)))
        folder.mkdir(parents=True)
        write(rows.drop(columns=keys), folder / "part-0", index=False)
    return ["data"]


def json_lines(frame):
    """Fields come in any order, ids as numbers or strings, and the field that is not read has any type."""
    draw = random.Random(len(frame))
    lines = []
    for row in frame.itertuples():
        other = draw.choice([None, 1.5, 'a "b",\n', {"c": [1]}, True])
        fields = [("user", draw.choice([row.user, str(row.user)])), ("item", row.item), ("rating", row.rating)]
        lines.append(json.dumps(dict(draw.sample([*fields, ("other", other)], 4))) + "\n")
    return "".join(lines)


def arrow(frame, new_writer, compression=None):
    table = pa.Table.from_pandas(frame[["rating", "item", "user"]], preserve_index=False)
    table = table.add_column(1, "tags", pa.array([["a"]] * len(frame)))
    table = table.set_column(2, "item", table["item"].cast(pa.string()).dictionary_encode())
    with new_writer("data", table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=len(frame) // 4 + 1)
    return ["data"]


def parquet(frame, id_type):
    table = pa.Table.from_pandas(frame)
    pq.write_table(table.set_column(0, "user", table["user"].cast(id_type)), "data", row_group_size=100)
    return ["data"]


def npz(frame, kind, compressed=True):
    matrix = scipy.sparse.coo_array((frame.rating, (frame.user, frame.item)))
    scipy.sparse.save_npz("data.npz", matrix.asformat(kind), compressed=compressed)
    return ["data.npz"]


def unsigned_market(frame):
    scipy.io.mmwrite(
        "data.mtx", scipy.sparse.coo_array((frame.rating.astype("uint32"), (frame.user - 1, frame.item - 1)))
    )
    return ["data.mtx"]


def wide(frame):
    return frame.pivot(index="user", columns="item", values="rating")


def bare_matrix(frame):
    full = wide(frame).reindex(index=range(1, frame.user.max() + 1), columns=range(1, frame.item.max() + 1))
    return [
        *text(full.fillna(0).to_csv(header=False, index=False, sep=" ")),
        "--layout",
        "wide",
        "--user-column",
        "none",
    ]


def adjacency(frame, first=" ", between=" "):
    lines = (f"{user}{first}{between.join(map(str, rows.item))}\n" for user, rows in frame.groupby("user"))
    return [*text("".join(lines)), "--layout", "adjacency"]


FORMS = {
    "blocks": lambda frame: text("".join(blocks_of(frame).values())),
    "blocks with CRLF": lambda frame: text("".join(blocks_of(frame, "\r\n").values()), "data.gz"),
    "a folder of blocks": block_folder,
    "Parquet under keys": lambda frame: key_folders(frame, ["rating", "item"], pd.DataFrame.to_parquet),
    "CSV under keys": lambda frame: key_folders(frame, ["item"], pd.DataFrame.to_csv),
    "JSON lines": lambda frame: text(json_lines(frame)),
    "compressed JSON lines": lambda frame: text(json_lines(frame), "data.jsonl.gz"),
    "an Arrow file": lambda frame: arrow(frame, pa.ipc.new_file, "lz4"),
    "an Arrow stream": lambda frame: arrow(frame, pa.ipc.new_stream),
    "floating-point ids": lambda frame: parquet(frame, pa.float64()),
    "decimal ids": lambda frame: parquet(frame, pa.decimal128(38, 9)),
    "CSR": lambda frame: npz(frame, "csr"),
    "CSC": lambda frame: npz(frame, "csc", compressed=False),
    "COO": lambda frame: npz(frame, "coo"),
    "unsigned Matrix Market": unsigned_market,
    "pandas without names": lambda frame: text(frame.set_axis(range(3), axis=1).to_csv()),
    "spaces and then a tab": lambda frame: text("".join(f"{u} {i} {r}\t7\n" for u, i, r in frame.to_numpy())),
    "wide": lambda frame: [*text(wide(frame).to_csv()), "--layout", "wide"],
    "wide with semicolons": lambda frame: [
        *text(wide(frame).to_csv(sep=";", decimal=",", na_rep="NA")),
        "--layout",
        "wide",
    ],
    "wide without ids": bare_matrix,
    "adjacency": adjacency,
    "adjacency with commas": lambda frame: adjacency(frame, ",", ","),
    "adjacency after a tab": lambda frame: adjacency(frame, "\t"),
}


def check_form(form, frame):
    (frame.drop(columns="rating") if form.startswith("adjacency") else frame).to_csv("clean.csv", index=False)
    expected = trained("clean.csv")
    data = FORMS[form](frame)
    assert trained(*data) == expected
    assert trained(*data, ranks=3) == expected


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_model_of_plain_csv(form):
    check_form(form, drawn(seed=list(FORMS).index(form)))


@pytest.mark.parametrize("form", ["blocks", "JSON lines", "an Arrow file", "CSC", "wide without ids"])
def test_forms_that_are_read_in_many_pieces(form):
    check_form(form, drawn(seed=0, users=70_000, items=3, rows=80_000))
