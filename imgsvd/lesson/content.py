"""Everything that the lesson says about one picture, measured once for both the page and the slides."""

import inspect
from dataclasses import dataclass

import numpy as np

from imgsvd.api.prepare import Image
from imgsvd.lesson.cloud import Cloud, cloud_of
from imgsvd.lesson.codec import Contest, PatchBases, bases_of, hold_contest
from imgsvd.lesson.cube import Cube, study_cube
from imgsvd.lesson.denoising import Denoising, denoise
from imgsvd.lesson.gallery import Gallery, make_gallery
from imgsvd.lesson.ranks import Rung, all_factors, measure_ladder
from imgsvd.lesson.working_copy import working_copy
from imgsvd.linalg import textbook
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.linalg.svd import Factors
from imgsvd.model.picture import split_alpha


@dataclass(frozen=True)
class Lesson:
    """The page's scripts see this under the same names."""

    name: str
    notices: tuple[str, ...]  # how the working copy differs from the file
    channels: list[Factors]  # of the working copy, at full rank
    code: str  # the method in Python
    spectrum: Spectrum
    ladder: list[Rung]
    gallery: Gallery
    denoising: Denoising
    cloud: Cloud
    bases: list[PatchBases]
    contest: Contest
    cube: Cube  # the same in every lesson


def make_lesson(image: Image, name: str, *, gray: bool = False) -> Lesson:
    """Decompose a working copy of what `open_picture` gives, and run the lesson's experiments on it."""
    picture = working_copy(image, gray=gray)
    channels = [all_factors(matrix) for matrix in np.moveaxis(split_alpha(picture.pixels)[0], 2, 0)]
    ladder = measure_ladder(picture, channels)
    return Lesson(
        name=name,
        notices=picture.notices,
        channels=channels,
        code=_textbook_code(),
        spectrum=Spectrum(np.array([[factors.s] for factors in channels]), Scheme.of(picture.pixels)),
        ladder=ladder,
        gallery=make_gallery(),
        denoising=denoise(picture),
        cloud=cloud_of(picture),
        bases=bases_of(picture),
        contest=hold_contest(picture, channels, ladder),
        cube=study_cube(),
    )


def _textbook_code() -> str:
    """The package's own `approximate`, without its docstring."""
    signature, _, body = inspect.getsource(textbook.approximate).split('"""')
    return signature.rstrip() + body.rstrip()
