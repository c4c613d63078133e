"""What is asked of an encoder, with its checks, and the search for the quantiser step that meets a size or a PSNR.

It does not import NumPy.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real

from imgsvd.errors import Error, UsageError

DEFAULT_QUALITY = 75

# The promise of a rank file, against the exact rank-k result.
MOST_ADDED_ERROR = 0.0228  # as a share of that result's own squared error: 0.098 dB
LEAST_LIKENESS = 42  # dB. At a low rank, 0.1 dB of a large error would show as stripes
# For whole numbers the promise ends at this error, which is 50 dB for 8 bits. Nearer to exact, it would take ever finer
# steps to keep a few samples from rounding the other way, and the file would outgrow that of the full rank.
LEAST_PROMISED_MSE = 0.65

_TARGETS = ("quality", "size", "psnr", "rank", "max_error", "lossless", "rmse", "noise")
_SHORT_OPTIONS = {"quality": "-q", "rank": "-k"}

_PATIENCE = 10  # trials once the goal is bracketed; after that, any step that keeps the promise will do
_AIM = 0.45  # where to aim in the window: 0 is its promised end, and 1 the other
_NARROWEST = 1e-4  # octaves: the search stops at a bracket this narrow


@dataclass(frozen=True, kw_only=True)
class Target:
    """Give at most one of the first eight; with none, the content decides. See `imgsvd.encode_stack`.

    Example:
        >>> Target(max_error=0).is_lossless, Target(psnr=40).has_bound
        (True, False)
    """

    quality: float | None = None
    size: int | None = None
    psnr: float | None = None
    rank: int | None = None
    max_error: float | None = None
    lossless: bool = False
    rmse: float | None = None
    noise: float | None = None
    block: int | None = None  # this and the next say how a picture is decomposed for `rank`
    chroma_rank: int | None = None

    def __post_init__(self) -> None:
        if len(given := self._given(*_TARGETS)) > 1:
            raise UsageError(f"{' and '.join(map(option, given))} each set the target; give only one")
        for name in self._given("size", "psnr", "rmse", "noise"):
            self._require(name, Real, 0, "a finite number above 0")
        for name in self._given("rank", "block", "chroma_rank"):
            self._require(name, Integral, 0, "a whole number from 1 up")
        if self.max_error not in (None, 0):
            self._require("max_error", Real, 0, "a finite number from 0 up")
        if self.quality is not None and not (isinstance(self.quality, Real) and 1 <= self.quality <= 100):
            raise UsageError(f"{option('quality')} must be a number from 1 to 100, not {self.quality!r}")
        ways = self._given("block", "chroma_rank")
        if len(ways) > 1:
            raise UsageError(f"{' and '.join(map(option, ways))} are two ways to decompose a picture; give only one")
        if ways and self.rank is None:
            raise UsageError(f"{option(ways[0])} goes with {option('rank')}")

    @property
    def is_given(self) -> bool:
        return bool(self._given(*_TARGETS))

    @property
    def is_lossless(self) -> bool:
        return bool(self.lossless) or self.max_error == 0

    @property
    def has_bound(self) -> bool:
        """Whether every sample is promised to stay near its value."""
        return self.is_lossless or self.max_error is not None

    def least_psnr(self, peak: float) -> float | None:
        """The PSNR that `psnr` or `rmse` asks for. They are two ways to say the same."""
        return 20 * (math.log10(peak) - math.log10(self.rmse)) if self.rmse else self.psnr

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if (self.lossless if name == "lossless" else getattr(self, name) is not None)]

    def _require(self, name: str, kind: type, above: float, wanted: str) -> None:
        value = getattr(self, name)
        if isinstance(value, bool) or not isinstance(value, kind) or not above < getattr(self, name) < math.inf:
            raise UsageError(f"{option(name)} must be {wanted}, not {value!r}")


def option(name: str) -> str:
    """An option as both the command line and Python spell it, so that one message serves both."""
    return f"{_SHORT_OPTIONS.get(name, '--' + name.replace('_', '-'))} ({name}=)"


class TargetError(Error):
    """A size or a PSNR that cannot be met. `reachable` is the nearest that can."""

    def __init__(self, message: str, reachable: float) -> None:
        super().__init__(message)
        self.reachable = reachable


@dataclass(frozen=True)
class Goal:
    """A window for a measure that falls as the step grows."""

    limit: float  # the end of the window that is promised
    slack: float  # the distance to its other end: positive for a floor, negative for a ceiling
    slope: float  # how much the measure usually changes when the step doubles

    @property
    def aim(self) -> float:
        return self.limit + _AIM * self.slack

    def loosened(self) -> "Goal":
        """A wide window with the same aim, for an estimate that only has to come near."""
        slack = 5 * self.slack
        return Goal(self.aim - _AIM * slack, slack, self.slope)

    def margin(self, value: float) -> float:
        """Below 0 the promise is broken; up to 1 the value is in the window."""
        return (value - self.limit) / self.slack


def psnr_goal(psnr: float) -> Goal:
    """At least this PSNR, and at most 0.09 dB more."""
    return Goal(psnr, 0.09, slope=-4.5)


def size_goal(size: int) -> Goal:
    """At most this many bytes, and at least 97.5% of them. The measure is their logarithm."""
    return Goal(math.log2(max(size, 1)), math.log2(0.975), slope=-0.9)


def check_fits(size: int, smallest: int, fixed: int) -> None:
    """Refuse a size that even the smallest file exceeds. `fixed` is the part of it that no target shrinks."""
    if smallest > size:
        cause = f", of which {fixed:,} are its header, metadata and other exact parts" if 2 * fixed > smallest else ""
        raise TargetError(f"{size:,} bytes is too few: the smallest file takes {smallest:,} bytes{cause}", smallest)


def find_step(
    measure: Callable[[float], float],
    goal: Goal,
    start: float,
    bounds: tuple[float, float],
    hint: tuple[float, float] = (1, math.nan),
) -> float:
    """The step that keeps the promise with the least to spare. If none keeps it, the bound that comes nearest.

    `hint` is another step than `start` and its estimated measure, from which the first trial learns the slope.
    """
    finest, coarsest = (math.log2(bound) for bound in bounds)
    low, high = -math.inf, math.inf  # octaves known to be too fine and too coarse
    octave, slope, longest, patience = math.log2(start), goal.slope, 2.0, _PATIENCE
    last_octave, last_value = math.log2(hint[0]), hint[1]
    kept: dict[float, float] = {}
    while True:
        octave = min(max(octave, finest), coarsest)
        value = measure(2**octave)
        if goal.margin(value) >= 0:
            kept[2**octave] = goal.margin(value)
        low, high = (octave, high) if value > goal.aim else (low, octave)
        patience -= math.isfinite(high - low)
        at_bound = low == coarsest or high == finest
        if at_bound or (kept and (min(kept.values()) <= 1 or patience < 0 or high - low < _NARROWEST)):
            return min(kept, key=kept.__getitem__) if kept else 2**octave
        if math.isfinite(value - last_value) and octave != last_octave:
            slope = min((value - last_value) / (octave - last_octave), slope / 3)
        last_octave, last_value = octave, value
        # A flat stretch says little of how far to go, so the longest move grows only gradually.
        octave += min(max((goal.aim - value) / slope, -longest), longest)
        longest *= 1.5
        # Halving the bracket now and then bounds the trials on a curve that misleads the secant.
        if math.isfinite(high - low) and (not low < octave < high or patience in (6, 4, 2)):
            octave = (low + high) / 2
