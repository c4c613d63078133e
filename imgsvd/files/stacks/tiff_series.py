"""Which of a TIFF's pages make a stack, in what order, and whether they are alike."""

from typing import Any

from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries


def full_series(tiff: TiffFile) -> list[TiffPageSeries]:
    """All but thumbnails and masks, in the file's order."""
    series = [one for one in tiff.series if not (one.keyframe.is_reduced or one.keyframe.is_mask)] or tiff.series[:1]
    if len(series) == 1 or series[0].kind != "generic":
        return series
    # tifffile groups undescribed pages by how they are stored, such as by compression, and that shuffles them.
    pages = sorted((page for one in series for page in one if page is not None), key=lambda page: page.treeindex)
    return [TiffPageSeries([page], page.shape, page.dtype, page.axes, kind="generic") for page in pages]


def differences(series: list[TiffPageSeries]) -> str | None:
    """Why one description cannot serve for all the pages, if it cannot."""
    kinds = [f"{'×'.join(map(str, one.shape))} {one.dtype.name}" for one in series]
    if other := next((kind for kind in kinds if kind != kinds[0]), None):
        return f"it holds images of {kinds[0]} and of {other}"
    first = _meaning(series[0].keyframe)
    for page in (page for one in series for page in _pages_to_compare(one)):
        if aspects := [name for name, value in _meaning(page).items() if value != first[name]]:
            return f"its pages differ in {' and '.join(aspects)}"
    return None


def _pages_to_compare(series: TiffPageSeries) -> list[TiffPage]:
    """A described series is alike by its own word. Of a long plain one, tifffile reads few pages' tags."""
    if series.kind not in ("generic", "uniform"):
        return [series.keyframe]
    may_vary = series.keyframe.photometric == PHOTOMETRIC.PALETTE or "Orientation" in series.keyframe.tags
    parsed = [page for page in series if isinstance(page, TiffPage)]
    return [page.aspage() for page in series if page is not None] if may_vary else parsed


def _meaning(page: TiffPage) -> dict[str, Any]:
    return {
        "colour model": (page.photometric, page.extrasamples),
        "depth": page.bitspersample,
        "palette": None if page.colormap is None else page.colormap.tobytes(),
        "orientation": page.tags.valueof("Orientation", 1),
    }
