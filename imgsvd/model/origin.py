"""A stack's origin: how its source arranged and described the frames. docs/format.md explains each entry."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NotRequired, TypedDict, get_args, get_origin, is_typeddict


class ArrayForm(TypedDict):
    """The shape of an array that is not simply its frames."""

    shape: list[int]
    order: list[int]
    swapped: bool
    masked: bool


class Page(TypedDict):
    """How a TIFF page held the frames."""

    photometric: int
    samples: int
    separate: bool
    extra: list[int]
    bilevel: NotRequired[bool]
    bits: NotRequired[Any]


Tags = list[list[Any]]  # each TIFF tag as its code, its type and its value


@dataclass(frozen=True, kw_only=True, eq=False)
class Origin(Mapping[str, Any]):
    """As a mapping, it gives the entries that are not empty, which is the JSON object that a file holds.

    Example:
        >>> origin = Origin.of({"names": ["red", "green"], "no_data": "none"})
        >>> origin.names, origin.no_data, origin.unknown
        (['red', 'green'], [], {'no_data': 'none'})
    """

    array: ArrayForm | None = None
    shape: list[int] = field(default_factory=list)
    axes: str = ""
    page: Page | None = None
    colormap: list[list[int]] = field(default_factory=list)
    palettes: list[str | None] = field(default_factory=list)
    format: str = ""
    names: list[str] = field(default_factory=list)
    suffixes: list[str] = field(default_factory=list)
    dates: list[int] = field(default_factory=list)
    no_data: list[int | float] = field(default_factory=list)
    exact_frames: list[int] = field(default_factory=list)
    exact_only: bool = False
    other_pages: int = 0
    tags: Tags = field(default_factory=list)
    georeference: Tags = field(default_factory=list)
    resolution: list[Any] = field(default_factory=list)
    # Only version 2 has the next five. Later versions keep this text in the shell.
    credits: Tags = field(default_factory=list)
    imagej: dict[str, Any] | None = None
    ome: str = ""
    description: str = ""
    properties: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, Any] = field(default_factory=dict)  # entries of other names or forms, which are only passed on

    @classmethod
    def of(cls, entries: Mapping[str, Any]) -> "Origin":
        """Check the entries of a file or of a program."""
        if isinstance(entries, Origin):
            return entries
        known = {name: value for name, value in entries.items() if name in _FORMS and _has_form(value, _FORMS[name])}
        return cls(**known, unknown={name: value for name, value in entries.items() if name not in known})

    @property
    def source_format(self) -> str:
        """What the stack came from: "npy", "envi", "folder", or else "tiff"."""
        return self.format if self.format in ("npy", "envi", "folder") else "tiff"

    def without_descriptions(self) -> "Origin":
        """With no free text, no dates and no place."""
        imagej = self.imagej and {key: value for key, value in self.imagej.items() if key not in ("Info", "Properties")}
        plain = replace(self, georeference=[], credits=[], ome="", description="", properties={}, unknown={})
        return replace(plain, imagej=imagej, dates=[])

    def for_new_frames(self) -> "Origin":
        """What still holds for frames that are made from these: their names, scale and place, but not their layout."""
        lasting = ("format", "names", "no_data", "other_pages", "tags", "georeference", "resolution", "credits")
        return Origin(**{name: getattr(self, name) for name in lasting})

    def __getitem__(self, name: str) -> Any:
        return self._entries()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def _entries(self) -> dict[str, Any]:
        return self.unknown | {name: value for name in _FORMS if (value := getattr(self, name))}


_FORMS = {entry.name: entry.type for entry in fields(Origin) if entry.name != "unknown"}


def _has_form(value: Any, form: Any) -> bool:
    """Whether a JSON value is of the type that an annotation names."""
    if is_typeddict(form):
        forms = form.__annotations__
        is_whole = isinstance(value, dict) and form.__required_keys__ <= value.keys()
        return is_whole and all(_has_form(value[key], forms[key]) for key in forms.keys() & value.keys())
    if isinstance(form, type):
        return form is Any or isinstance(value, form)
    container, parts = get_origin(form), get_args(form)
    if container is list:
        return isinstance(value, list) and all(_has_form(item, parts[0]) for item in value)
    return isinstance(value, dict) if container is dict else any(_has_form(value, part) for part in parts)
