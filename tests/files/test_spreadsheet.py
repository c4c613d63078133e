import csv
import io

import numpy as np
import pytest

from imgsvd.files.spreadsheet import csv_bytes


def cells(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx", "\rx"])
def test_a_label_that_looks_like_a_formula_stays_text(label):
    assert cells(csv_bytes([label], [[label]])) == [[f"'{label}"], [f"'{label}"]]


def test_numbers_keep_every_digit_and_their_sign():
    row = [np.float64(-1 / 3), np.int64(-7), "-2.5", None, 'a, "b"']
    assert cells(csv_bytes("abcde", [row]))[1] == ["-0.3333333333333333", "-7", "-2.5", "", 'a, "b"']


def test_only_text_beyond_ascii_gets_a_byte_order_mark():
    assert csv_bytes(["rank"], [[1]]) == b"rank\r\n1\r\n"
    assert csv_bytes(["рост"], []) == "\ufeffрост\r\n".encode()
