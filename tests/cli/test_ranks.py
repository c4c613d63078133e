"""Ranks and shares as people type them."""

import pytest

from imgsvd.cli.ranks import parse_ranks, parse_share
from imgsvd.errors import UsageError
from imgsvd.linalg.rank import resolve_ranks


@pytest.mark.parametrize(
    ("texts", "ranks"),
    [
        (["1,20,40"], [1, 20, 40]),
        (["1, 20, 40,"], [1, 20, 40]),
        (["40 1", "20", "20"], [1, 20, 40]),
        (["10:40:10"], [10, 20, 30, 40]),
        (["10:39:10,1:3"], [1, 2, 3, 10, 20, 30]),
        (["Full,5"], [5, 50]),
    ],
)
def test_every_way_of_writing_ranks(texts, ranks):
    assert resolve_ranks(parse_ranks(*texts), (50, 80, 3)) == (ranks, [])


def test_ranks_above_the_smaller_side_become_one_full_rank_with_one_notice():
    ranks, (notice,) = resolve_ranks(parse_ranks("40:90:10"), (80, 50))
    assert ranks == [40, 50]
    assert "ranks 60 to 90 are above the smaller side, 50" in notice


@pytest.mark.parametrize("text", ["", ",", "0", "-3", "2.5", "ten", "1-5", "9:3", "1:9:0", "1:", "1:999999999", "²"])
def test_bad_ranks_are_usage_errors(text):
    with pytest.raises(UsageError, match="-k"):
        parse_ranks(text)


@pytest.mark.parametrize(("text", "share"), [("99%", 0.99), ("99", 0.99), ("0.99", 0.99), ("0.5 %", 0.005), ("1", 1)])
def test_every_way_of_writing_a_share(text, share):
    assert parse_share(text, "--energy") == pytest.approx(share)


@pytest.mark.parametrize("text", ["", "0", "101%", "-5%", "nan", "inf", "most"])
def test_bad_shares_are_usage_errors(text):
    with pytest.raises(UsageError, match="--energy"):
        parse_share(text, "--energy")
