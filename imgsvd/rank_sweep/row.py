"""One rank's line of the report."""

from typing import NamedTuple


class Row(NamedTuple):
    """One rank's line of the report. Its fields are the columns of report.csv.

    Example:
        >>> Row._fields[:3]
        ('rank', 'numbers', 'isvd_bytes')
    """

    rank: int
    numbers: int  # k(m + n + 1) for each matrix: the textbook's count
    isvd_bytes: int
    isvd_psnr: float  # of what the .isvd file decodes to
    jpeg_bytes: int | None  # the rank-k picture as JPEG at quality 75, if JPEG holds it
    psnr: float  # of the rank-k picture, as are `ssim` and the last four
    ssim: float
    relative_error: float  # ‖A − A_k‖ / ‖A‖, before rounding
    energy: float  # the share of Σσ² kept
    ratio: float  # the samples ÷ `numbers`
    rmse: float  # in the samples' own units
    max_error: float
    mse: float
    mae: float  # the mean absolute error
