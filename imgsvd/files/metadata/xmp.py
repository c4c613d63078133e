"""XMP, and the properties in it that must not outlive their file or give a place away."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from xml.dom import expatbuilder
from xml.dom.minidom import Attr, Element
from xml.parsers.expat import ExpatError

from imgsvd.errors import Error


class XmpError(Error):
    """XMP that is not plain, well-formed XML."""


class Name(NamedTuple):
    """A property's name, whatever prefix a file gives its namespace."""

    namespace: str
    local: str


_PLACE_PARTS = re.compile(r"gps|latitude|longt?itude|altitude|location|country|province|worldregion|geotag|makernote")
_PLACE_WORDS = {
    *("address", "city", "coordinates", "county", "coverage", "geo", "geohash", "landmark", "lat", "lng", "locality"),
    *("lon", "municipality", "place", "places", "postal", "postcode", "state", "street", "town", "village"),
}
_PLACE_NAMESPACES = re.compile(r"wgs84_pos|georss|opengis\.net")
_GAIN_MAP = re.compile(r"gain-?map", re.IGNORECASE)
# Google's and Apple's descriptions of what follows the picture in its file: gain maps, depth maps, video.
_ATTACHMENT_NAMESPACES = re.compile(r"ns\.google\.com/photos/(1\.0/(container|depthmap|image|audio)|dd/)|pixeldatainfo")
_STALE = re.compile(
    r"Orientation|Thumbnails|PageInfo|Image(Width|Length|Height)|Pixel[XY]Dimension|HasExtendedXMP|MotionPhoto.*|MicroVideo.*"
)


def is_place(name: Name) -> bool:
    """Whether a property says where the photo was taken. Makers invent their own, so this goes by the words in it."""
    if name.local.startswith("CiAdr"):  # IPTC's contact address, which an author publishes on purpose
        return False
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.local)}
    return bool(
        words & _PLACE_WORDS or _PLACE_PARTS.search(name.local.lower()) or _PLACE_NAMESPACES.search(name.namespace)
    )


def is_stale(name: Name) -> bool:
    """Whether a property tells of the old file: how it was turned, its thumbnail, or what was attached to it."""
    return bool(
        _STALE.fullmatch(name.local)
        or _GAIN_MAP.search(name.namespace + name.local)
        or _ATTACHMENT_NAMESPACES.search(name.namespace)
    )


class Xmp:
    """A parsed packet."""

    def __init__(self, data: bytes) -> None:
        self._data, self._changed = data, False
        utf16 = b"\0" in data[:4]
        try:
            # Without namespaces, since writers forget to declare them and the prefixes must survive as they are.
            self._document = expatbuilder.parseString(data if utf16 else data.strip(b"\0 \r\n\t"), namespaces=False)
            self._nodes = list(_walk(self._document.documentElement, {}))
        except (ExpatError, LookupError, ValueError, RecursionError) as error:
            raise XmpError("the XMP is unreadable") from error
        if self._document.doctype:
            raise XmpError("the XMP declares entities, which XMP forbids")

    @property
    def orientation(self) -> int | None:
        """EXIF's orientation, which XMP may repeat."""
        for name, node in self._nodes:
            if name.local == "Orientation" and node.firstChild:
                text = (node.firstChild.nodeValue or "").strip()
                return int(text) if re.fullmatch("[1-8]", text) else None
        return None

    def has(self, wanted: Callable[[Name], bool]) -> bool:
        """Whether any property is of a kind."""
        return any(wanted(name) for name, _ in self._nodes if name.local)

    def drop(self, unwanted: Callable[[Name], bool]) -> None:
        """Remove every property of a kind, with all that is inside it."""
        for name, node in self._nodes:
            if unwanted(name):
                self._changed = True
                if isinstance(node, Attr) and node.ownerElement:
                    node.ownerElement.removeAttribute(node.name)
                elif node.parentNode:
                    node.parentNode.removeChild(node)
        self._nodes = list(_walk(self._document.documentElement, {}))

    def to_bytes(self) -> bytes | None:
        """The packet: as it came if nothing was dropped, and None if everything was."""
        if not self._changed:
            return self._data
        return "".join(node.toxml() for node in self._document.childNodes).encode() if self._nodes else None


def _walk(element: Element | None, namespaces: dict[str, str]) -> Iterator[tuple[Name, Element | Attr]]:
    """Every element and attribute with its name. A namespace's declaration has that namespace and no local name."""
    if element is None:
        return
    attributes = [node for node in element.attributes.values() if isinstance(node, Attr)]
    declarations = [node for node in attributes if node.name.partition(":")[0] == "xmlns"]
    namespaces = namespaces | {node.name.partition(":")[2]: node.value for node in declarations}
    named: list[Element | Attr] = [element, *attributes]
    for node in named:
        prefix, _, local = node.nodeName.rpartition(":")
        if isinstance(node, Attr) and "xmlns" in (prefix, node.name):
            yield Name(node.value, ""), node
        else:
            yield Name(namespaces.get(prefix, ""), local), node
    for child in element.childNodes:
        if isinstance(child, Element):
            yield from _walk(child, namespaces)
