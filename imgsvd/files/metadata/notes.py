"""What a file says outside its EXIF and XMP: resolution, IPTC, PNG text, comments. It is kept inside those two."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from imgsvd.files.metadata import iptc
from imgsvd.files.metadata.exif import MODEL, SOFTWARE, Exif, Resolution
from imgsvd.files.metadata.policy import parse, parse_xmp, with_blocks
from imgsvd.model.picture import Metadata

if TYPE_CHECKING:
    from imgsvd.files.metadata.xmp import Xmp

# PNG's own keywords, with their XMP properties. A PNG that is written gets these back as text.
PNG_KEYWORDS = {
    "Title": "dc:title",
    "Author": "dc:creator",
    "Description": "dc:description",
    "Copyright": "dc:rights",
    "Comment": "exif:UserComment",
}
_PROPERTIES = {keyword.lower(): name for keyword, name in PNG_KEYWORDS.items()} | {
    **dict.fromkeys(("artist", "creator"), "dc:creator"),
    **dict.fromkeys(("disclaimer", "license", "licence"), "xmpRights:UsageTerms"),
    "caption": "dc:description",
    "keywords": "dc:subject",
    "warning": "photoshop:Instructions",
    "creation time": "xmp:CreateDate",
    "location": "Iptc4xmpCore:Location",
    "city": "photoshop:City",
    "country": "photoshop:Country",
}
_TAGS = {"software": SOFTWARE, "source": MODEL}  # often a PNG's only text, and far shorter in EXIF than in XMP
_MOST_NAMED = 6
CONTENT_CREDENTIALS = "the Content Credentials, which hold only for the original file"


@dataclass
class Notes:
    resolution: Resolution | None = None
    texts: list[tuple[str, str]] = field(default_factory=list)  # each with a keyword, as in PNG
    iptc: bytes = b""
    extended_xmp: bytes = b""
    dropped: list[str] = field(default_factory=list)  # what else the file holds, named for the user

    def add_photoshop(self, block: bytes) -> None:
        """Take what matters from Photoshop's resources. The rest is the state of its windows and dialogs."""
        resources = iptc.photoshop_resources(block)
        self.iptc = self.iptc or resources.get(iptc.IPTC_RESOURCE, b"")
        if any(number in iptc.PATH_RESOURCES for number in resources):
            self.dropped.append("Photoshop's paths")


def is_known_text(keyword: str) -> bool:
    """Whether a text with this keyword is kept, or only repeats other metadata."""
    return keyword.lower() in _TAGS or keyword.lower() in _PROPERTIES or keyword.startswith(("date:", "icc:", "exif:"))


def with_notes(metadata: Metadata, notes: Notes) -> tuple[Metadata, list[str]]:
    """The metadata with the notes inside its EXIF and XMP, and notices of whatever does not fit there."""
    found_exif, xmp = parse(metadata)
    unreadable = {"EXIF": metadata.exif and not found_exif, "XMP": metadata.xmp and not xmp}
    notices = [f"the {name} is unreadable, and is dropped" for name, lost in unreadable.items() if lost]
    exif, dropped = found_exif or Exif(), list(notes.dropped)
    dropped += [f"EXIF tag {tag}" for tag in exif.unknown_tags]
    if notes.resolution and notes.resolution.is_known:
        _add_resolution(exif, notes.resolution)

    properties, unknown = iptc.as_xmp(notes.iptc)
    dropped += [f"IPTC field 2:{number}" for number in unknown]
    # ImageMagick writes as text the old file's dates, and what the profile and the EXIF say already.
    repeated = ("date:", "icc:", "exif:") if found_exif else ("date:", "icc:")
    for keyword, text in notes.texts:
        if not text.strip() or keyword.startswith(repeated):
            continue
        if keyword.lower() in _TAGS:
            exif.add_text(_TAGS[keyword.lower()], text)
        elif name := _PROPERTIES.get(keyword.lower()):
            values = re.split(r"\s*[,;]\s*", text) if name == "dc:subject" else [text]
            properties[name] = list(dict.fromkeys([*properties.get(name, []), *values]))
        else:
            dropped.append(f"the text {keyword[:40]!r}")
    extension = parse_xmp(notes.extended_xmp)
    if notes.extended_xmp and not (xmp and extension and xmp.join(extension)):
        dropped.append("the extended XMP")
    if properties:
        xmp = _with_properties(xmp, properties, dropped)
    if xmp and xmp.has(lambda name: name.is_attachment):
        dropped.append("an image or a sound attached in the XMP")
    if names := list(dict.fromkeys(dropped)):
        rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        notices.append(f"some metadata is dropped: {', '.join(names[:_MOST_NAMED])}{rest}")
    return with_blocks(metadata, exif, xmp), notices


def _add_resolution(exif: Exif, stated: Resolution) -> None:
    """The file's own field wins, as it does in viewers, unless it is only the EXIF's figure rounded or has no unit."""
    if known := exif.resolution:
        agrees = known.per_inch and max(abs(known.across - stated.across), abs(known.down - stated.down)) <= 0.5
        if agrees or not stated.per_inch:
            return
    exif.set_resolution(Resolution(_tidied(stated.across), _tidied(stated.down), stated.per_inch))


def _tidied(dpi: float) -> float:
    """PNG and BMP count whole pixels a metre, so 144 dpi comes back as 143.99."""
    return round(dpi) if dpi > 1 and abs(dpi - round(dpi)) < 0.0254 else dpi


def _with_properties(xmp: "Xmp | None", properties: dict[str, list[str]], dropped: list[str]) -> "Xmp":
    """The XMP's own value wins, since it is the newer form. A note that differs from it is `dropped`."""
    from imgsvd.files.metadata.xmp import Xmp

    if xmp is None:
        return Xmp.of(properties)
    new = {}
    for name, values in properties.items():
        if not (known := " ".join(" ".join(xmp.values(name)).split())):
            new[name] = values
        elif not name.endswith(("Date", "DateCreated")) and any(" ".join(text.split()) not in known for text in values):
            dropped.append(f"a second {name} that differs from the XMP's")
    if new and not xmp.join(Xmp.of(new)):
        dropped.extend(new)
    return xmp
