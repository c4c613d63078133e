"""What a quality, a size and a PSNR each ask of the patch encoder."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from imgsvd.codec.patch.encode.plan import Estimator, Plan
from imgsvd.codec.patch.encode.source import Source
from imgsvd.codec.patch.settings import COARSEST_STEP, FINEST_FOR_ANY_PATCH
from imgsvd.codec.search import TargetError, find_step
from imgsvd.codec.target import check_fits, psnr_goal, size_goal
from imgsvd.model.metrics import errors_of_pieces, psnr_from_mse
from imgsvd.model.picture import peak
from imgsvd.parallel import ParallelMap

Sections = dict[str, bytes]

# Steps for 8 bits. From 25 to 90 they are fitted on the tuning photos to match JPEG's SSIMULACRA2 at the same quality.
QUALITY_STEPS = {1: 60, 10: 22, 25: 10.3, 50: 5.85, 75: 3.8, 85: 2.83, 90: 2.2, 95: 1.4, 100: 0.45}
_COARSEST_ESTIMATE = 300  # beyond this step, a sample's size is mostly the overhead of its small tiles


def step_for_quality(source: Source, quality: float) -> float:
    octave = np.interp(quality, list(QUALITY_STEPS), np.log2(list(QUALITY_STEPS.values())))
    return max(source.unit * 2 ** float(octave), FINEST_FOR_ANY_PATCH)


def meet_quality(pixels: np.ndarray, quality: float, parallel_map: ParallelMap) -> Sections:
    source = Source(pixels, for_the_eye=True)
    step = step_for_quality(source, quality)
    return Plan(source, step, parallel_map).sections(step)


def meet_size(pixels: np.ndarray, size: int, length: Callable[[Sections], int], parallel_map: ParallelMap) -> Sections:
    """`length` gives the size of the whole file that has these sections."""
    source = Source(pixels, for_the_eye=True)
    # With 16 bits there is more to keep than quality 100 does, which follows the range in use.
    bounds = min(step_for_quality(source, 100), QUALITY_STEPS[100]), COARSEST_STEP
    # Alpha and metadata do not shrink with the step, so the search is on what is left.
    fixed = length({})
    goal = size_goal(size - fixed)

    def estimated(step: float) -> float:
        return math.log2(Estimator(source, step, parallel_map).estimate_bytes())

    start = step_for_quality(source, 75)
    step = find_step(estimated, goal.loosened(), start, (bounds[0], _COARSEST_ESTIMATE * source.unit))
    sections = cache(Plan(source, step, parallel_map).sections)
    found = sections(find_step(lambda step: math.log2(length(sections(step)) - fixed), goal, step, bounds))
    if length(found) > size:
        found = Plan(Source(pixels, for_the_eye=False), COARSEST_STEP, parallel_map).sections(COARSEST_STEP)
    check_fits(size, length(found), fixed)
    return found


def meet_psnr(pixels: np.ndarray, psnr: float, parallel_map: ParallelMap) -> Sections:
    source = Source(pixels, for_the_eye=False)
    goal = psnr_goal(psnr)

    def estimated(step: float) -> float:
        return psnr_from_mse(Estimator(source, step, parallel_map).estimate_mse(), peak(pixels))

    start = max(2 * peak(pixels) * 10 ** (-psnr / 20), FINEST_FOR_ANY_PATCH)
    bounds = FINEST_FOR_ANY_PATCH, COARSEST_STEP
    step = find_step(estimated, goal.loosened(), start, bounds)
    plan = Plan(source, step, parallel_map)
    measured = cache(lambda step: psnr_from_mse(errors_of_pieces(pixels, plan.preview(step)).mse, peak(pixels)))
    step = find_step(measured, goal, step, bounds)
    if (reached := measured(step)) < psnr:
        raise TargetError(f"{psnr:g} dB is out of reach: the most is {math.floor(10 * reached) / 10} dB", reached)
    return plan.sections(step)
