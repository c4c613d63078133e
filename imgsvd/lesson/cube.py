"""Part 8, where the SVD wins: a small spectral cube in a learnt basis and in the DCT, and its real files."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from imgsvd.api.measure import measure
from imgsvd.api.prepare import checked_stack
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.stack.encode.encoder import encode_frames
from imgsvd.codec.target import Target
from imgsvd.linalg.svd import truncated_svd

_CREDIT = (
    "A crop of the AVIRIS Indian Pines data set: Baumgardner, Biehl and Landgrebe (2015), Purdue University Research "
    "Repository, doi:10.4231/R7RX991C, CC BY 3.0."
)
_TRANSFORMS = {"none": "Frame by frame", "cosine": "DCT", "svd": "SVD"}
_ERRORS = (80, 20)  # root-mean-square, in the cube's own units; its values run from about 1,000 to 8,000


@dataclass(frozen=True)
class BandBasis:
    """One way to mix the bands into as many components, strongest first."""

    title: str
    vectors: np.ndarray  # one a row: the weight of each band
    shares: np.ndarray  # of the variance
    errors: np.ndarray  # root-mean-square, of the cube rebuilt from none, one, two… of the components


@dataclass(frozen=True)
class CubeFile:
    title: str
    file_bytes: int
    error: float  # root-mean-square, measured by decoding it


@dataclass(frozen=True)
class Comparison:
    error: int  # that no file may exceed
    files: list[CubeFile]  # the SVD's comes last


@dataclass(frozen=True)
class Cube:
    credit: str
    bands: list[np.ndarray]  # each H×W uint16
    bases: list[BandBasis]  # the SVD's, then the DCT
    comparisons: list[Comparison]

    def components(self, basis: BandBasis) -> np.ndarray:
        """Each component as an image: N×H×W."""
        return (basis.vectors @ _centred(np.array(self.bands))).reshape(np.shape(self.bands))


@cache
def study_cube() -> Cube:
    with np.load(Path(__file__).with_name("indian-pines.npz")) as file:
        bands = file["bands"]
    matrix = _centred(bands)
    learnt = truncated_svd(matrix.T, len(matrix)).vt
    bases = [_basis("SVD", learnt, matrix), _basis("DCT", cosine_basis(len(matrix)), matrix)]
    return Cube(_CREDIT, list(bands), bases, [_compare(bands, error) for error in _ERRORS])


def _centred(bands: np.ndarray) -> np.ndarray:
    """One band a row, minus its mean."""
    rows = bands.reshape(len(bands), -1)
    return rows - rows.mean(axis=1, keepdims=True)


def _basis(title: str, vectors: np.ndarray, matrix: np.ndarray) -> BandBasis:
    """The DCT's vectors too are put in order of strength, so that any k of them are their best k."""
    energies = np.sum((vectors @ matrix) ** 2, axis=1)
    order = np.argsort(-energies)
    left_out = np.append(np.cumsum(np.sort(energies))[::-1], 0)
    return BandBasis(title, vectors[order], energies[order] / energies.sum(), np.sqrt(left_out / matrix.size))


def _compare(bands: np.ndarray, error: int) -> Comparison:
    stack, files = checked_stack(bands), []
    for transform, title in _TRANSFORMS.items():
        data = encode_frames(stack, Target(rmse=error), transform=transform)
        files.append(CubeFile(title, len(data), measure(stack, data).rmse))
    return Comparison(error, files)
