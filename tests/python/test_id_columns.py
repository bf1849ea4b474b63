"""However a column holds its ids, they are the same ids."""

import halfstep
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

TEXTS = ["b", " 7\t", "007", "é", "-5", "b", str(2**64 - 1)]
NUMBERS = [5, 2**40, 0, 5, 2**63 - 1, 9, 1]


def fitted(users):
    model = halfstep.ALS(2, iterations=1, device="cpu").fit({"user": users, "item": np.arange(len(users)) % 3})
    return model.user_ids.tolist(), model.user_factors.tolist()


def test_columns_of_text():
    expected = fitted(["b", 7, b"007", "é", -5, "b", 2**64 - 1])
    assert expected[0] == ["7", "b", "-5", "é", "007", str(2**64 - 1)]
    arrow = [pa.array(["x", *TEXTS], kind)[1:] for kind in ("string", "large_string", "string_view", "large_binary")]
    series = [pd.Series(TEXTS, dtype=kind) for kind in (object, "string[python]", "string[pyarrow]", "category")]
    plain = [TEXTS, tuple(TEXTS), np.array(TEXTS), [text.encode() for text in TEXTS]]
    for column in (*arrow, *series, *plain, pa.chunked_array([TEXTS[:2], [], TEXTS[2:]])):
        assert fitted(column) == expected


def test_columns_of_integers():
    expected = fitted(list(map(str, NUMBERS)))
    for column in (NUMBERS, np.array(NUMBERS), np.array(NUMBERS, np.uint64), pa.array(NUMBERS)):
        assert fitted(column) == expected
    assert fitted([2**70, 1])[0] == ["1", str(2**70)]


@pytest.mark.parametrize(
    ("column", "words"),
    [(pa.array(["a", None]), "one is None"), (pa.array(["", ""]), "is empty"), ([True, False], "one is True")],
)
def test_faulty_ids_are_refused(column, words):
    with pytest.raises(ValueError, match=words):
        fitted(column)
