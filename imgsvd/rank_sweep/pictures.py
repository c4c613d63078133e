"""The sweep of a picture: each colour channel is a matrix."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from imgsvd.codec.rank import check_numbers
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.figures.grid import Tile, draw_grid, plan_grid
from imgsvd.figures.screen import Levels, for_screen, narrow_levels, square_size
from imgsvd.files.images.export import check_format, format_notices, image_bytes
from imgsvd.files.metadata.policy import stripped
from imgsvd.linalg.rank import count_numbers
from imgsvd.linalg.side_by_side import side_by_side
from imgsvd.linalg.spectrum import Spectrum, residual_energy
from imgsvd.linalg.svd import Factors
from imgsvd.metrics import largest_error, mse, psnr_from_mse, ssim
from imgsvd.picture import Picture, peak, split_alpha
from imgsvd.rank_sweep.figures.animation import animation_bytes
from imgsvd.rank_sweep.findings import Findings, OriginalFile
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.preview import Preview, rank_picture
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.result import MOST_TILES, Sweep
from imgsvd.rank_sweep.row import Row
from imgsvd.subjects.picture import PictureSubject

if TYPE_CHECKING:
    from matplotlib.figure import Figure

JPEG_QUALITY = 75


@dataclass(frozen=True, eq=False, repr=False)
class PictureSweep(Sweep):
    """A `Sweep` of a picture.

    Args:
        factors: u, s and vt of each colour channel.
        original: The picture as it was approximated: gray if that was asked for, and without EXIF or XMP.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep(imgsvd.load("sample_images/camera.png"), 20).picture(5).pixels.shape
        (512, 512)
    """

    factors: list[Factors]
    original: Picture

    def picture(self, rank: int) -> Picture:
        """The rank-k picture, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        return rank_picture(self.original, self.factors, rank)

    @property
    def codecs(self) -> "Figure":
        """PSNR against bytes for rank files, JPEG and the photo codec."""
        return self.figure("codecs")

    def animation(self) -> bytes:
        return animation_bytes(self.original, self.factors, self.rows[-1].rank, self._levels)

    def format_notices(self, format: str) -> list[str]:
        return format_notices(self.original, format)

    def tiles(self, most_ranks: int, long_side: int) -> list[Tile]:
        preview = Preview(self.original, self.factors, long_side, self._levels, self._crop)
        rows = self.findings.chosen_rows(most_ranks)
        return self._captioned(preview.original(), [(row, preview.at_rank(row.rank)) for row in rows])

    def _drawings(self) -> dict[str, Callable[[str | None], "Figure"]]:
        return {"grid": self._draw_grid, **super()._drawings(), "codecs": self._draw_codecs}

    def _draw_grid(self, title: str | None) -> "Figure":
        shown = min(len(self.rows), MOST_TILES)
        layout = plan_grid(shown + (2 if self.zoom else 1), *self._shown_size)
        tiles = self.tiles(MOST_TILES, layout.long_side)
        measure = "RMSE" if self.findings.deep else "PSNR"
        remarks = [self.findings.kind, f"captions: .isvd file size and {measure}{' of the whole' if self.zoom else ''}"]
        if self.zoom:
            height, width = self.original.pixels.shape[:2]
            x, y, crop_width, crop_height = self.zoom
            whole = for_screen(self.original, layout.long_side, self._levels)
            mark = (x / width, y / height, crop_width / width, crop_height / height)
            tiles.insert(0, Tile(whole, "Zoom", f"{crop_width}×{crop_height} at {x}, {y}", mark))
        if self._levels:
            remarks.append("shown from level {} to {}".format(*self._levels))
        if shown < len(self.rows):
            remarks.append(f"{shown} of the {len(self.rows)} ranks")
        return draw_grid(tiles, layout, title, " · ".join(remarks))

    def _draw_codecs(self, title: str | None) -> "Figure":
        from imgsvd.rank_sweep.comparison import compare_codecs, copy_to_compare  # only this needs the photo codec
        from imgsvd.rank_sweep.figures.codecs import draw_codecs

        copy, note = copy_to_compare(self.original, self._levels)
        subtitle = f"{self.findings.kind} · real files without metadata · higher and further left is better"
        return draw_codecs(compare_codecs(copy), note, title, subtitle)

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        return _file_of(self.picture(rank), format)

    def _checked_suffix(self, outputs: Outputs) -> str:
        check_format(self.original.pixels.shape[1], self.original.pixels.shape[0], outputs.format)
        return outputs.format

    def _squared_errors(self, rank: int) -> np.ndarray:
        colour, alpha = split_alpha(self.original.pixels[self._crop])
        errors = np.subtract(colour, split_alpha(self.picture(rank).pixels[self._crop])[0], dtype=np.float32)
        squares = np.einsum("ijk,ijk->ij", errors, errors) / errors.shape[2]
        return squares if alpha is None else squares * (alpha > 0)

    @property
    def _shown_size(self) -> tuple[int, int]:
        height, width = self.original.pixels[self._crop].shape[:2]
        return square_size(width, height, self.original.pixel_aspect)

    @property
    def _facts(self) -> dict[str, Any]:
        height, width = self.original.pixels.shape[:2]
        return {
            "input_bytes": self.original.file_bytes,
            "width": width,
            "height": height,
            "channels": len(self.factors),
        }

    @cached_property
    def _levels(self) -> Levels | None:
        return narrow_levels(self.original.pixels)


def sweep_picture(
    source: Picture,
    request: Request,
    factors: list[Factors],
    spectrum: Spectrum,
    energy_ranks: dict[float, int],
    *,
    made_gray: bool,
) -> PictureSweep:
    """Compress and measure each rank of a decomposed picture."""
    # The results are made to be handed round, so they keep only what the colours and the pixels' shape need.
    metadata = stripped(source.metadata)
    original = replace(source, metadata=replace(metadata, exif=None) if source.pixel_aspect == 1 else metadata)
    pixels = original.pixels
    colour, alpha = split_alpha(pixels)
    height, width, channels = colour.shape
    ranks = sorted({*request.ranks, *energy_ranks.values()})
    check_numbers(spectrum.scheme, ranks[-1])
    data_range, whole_energy = request.data_range or peak(pixels), float(spectrum.tails[0])
    subject = PictureSubject(replace(original, rounding=(0, 0)))

    def measure(rank: int) -> tuple[Row, bytes]:
        picture = rank_picture(original, factors, rank)
        error = mse(pixels, picture.pixels)
        data = subject.encode(Target(rank=rank), decomposition=factors)
        decoded_error = subject.measure(data).rmse ** 2
        lost = residual_energy(pixels, factors, rank) / (whole_energy or 1)
        numbers = count_numbers(rank, height, width, channels)
        row = Row(
            rank=rank,
            numbers=numbers,
            isvd_bytes=len(data),
            isvd_psnr=psnr_from_mse(decoded_error, data_range),
            jpeg_bytes=_jpeg_size(picture),
            psnr=psnr_from_mse(error, data_range),
            ssim=ssim(pixels, picture.pixels, request.data_range),
            relative_error=math.sqrt(lost),
            energy=1 - lost,
            ratio=colour.size / numbers,
            rmse=math.sqrt(error),
            max_error=largest_error(pixels, picture.pixels),
        )
        return row, data

    results = request.measured(ranks, side_by_side(measure, ranks, height * width))
    depth, colours = "16-bit " if pixels.itemsize > 1 else "", "gray" if channels == 1 else "colour"
    findings = Findings(
        name=request.name,
        kind=f"{width}×{height} {depth}{colours}{'' if alpha is None else ' with alpha'}",
        channels=("gray",) if channels == 1 else ("red", "green", "blue"),
        rows=[row for row, _ in results],
        spectrum=spectrum,
        energy_ranks=energy_ranks,
        original=_original_file(original, made_gray),
        deep=pixels.itemsize > 1,
        peak=data_range,
        altered=original.altered,
    )
    files = {row.rank: data for row, data in results}
    return PictureSweep(findings, files, original.notices, request.zoom, factors, original)


def _file_of(picture: Picture, format: str) -> bytes:
    return image_bytes(picture, format, quality=JPEG_QUALITY if format == "jpg" else None, quick=True)


def _jpeg_size(picture: Picture) -> int | None:
    try:
        return len(_file_of(picture, "jpg"))
    except Error:  # a side longer than JPEG holds
        return None


def _original_file(original: Picture, made_gray: bool) -> OriginalFile:
    """The input's size, unless there was no file, or it also held other frames or colour under alpha 0."""
    alpha = split_alpha(original.pixels)[1]
    if original.file_bytes is None or original.frames > 1 or (alpha is not None and not alpha.all()):
        return OriginalFile(len(image_bytes(original, "png")), " as PNG")
    return OriginalFile(original.file_bytes, " in colour" if made_gray else "")
