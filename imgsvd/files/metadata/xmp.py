"""Parsing, joining, splitting and writing XMP packets, and telling which properties give a place away."""

import re
from collections.abc import Callable, Iterator
from html import escape
from typing import NamedTuple
from xml.dom import expatbuilder
from xml.dom.minidom import Attr, Element, Text
from xml.parsers.expat import ExpatError

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
}
# The properties whose value is a list: of languages, in order, or in no order.
CONTAINERS = {
    **dict.fromkeys(("dc:title", "dc:description", "dc:rights", "exif:UserComment", "xmpRights:UsageTerms"), "Alt"),
    "dc:creator": "Seq",
    **dict.fromkeys(("dc:subject", "photoshop:SupplementalCategories"), "Bag"),
}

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


class Name(NamedTuple):
    """A property's name, whatever prefix a file gives its namespace."""

    namespace: str
    local: str

    @classmethod
    def of(cls, prefixed: str) -> "Name":
        """The name that is usually written so, such as "dc:title"."""
        prefix, _, local = prefixed.partition(":")
        return cls(NAMESPACES[prefix], local)

    @property
    def is_place(self) -> bool:
        """Whether it says where the photo was taken. Makers invent their own, so this goes by the words in it."""
        if self.local.startswith("CiAdr"):  # IPTC's contact address, which an author publishes on purpose
            return False
        words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.local)}
        return bool(
            words & _PLACE_WORDS or _PLACE_PARTS.search(self.local.lower()) or _PLACE_NAMESPACES.search(self.namespace)
        )

    @property
    def is_attachment(self) -> bool:
        """Whether it holds a whole file, such as a depth map or the photo before its background was blurred."""
        in_namespace = _ATTACHMENT_NAMESPACES.search(self.namespace) is not None
        return self.local.endswith("ImageData") or (in_namespace and self.local == "Data")

    @property
    def is_stale(self) -> bool:
        """Whether it is true only of the old file, as its orientation, its thumbnail and its attachments are."""
        return self.is_attachment or bool(
            _STALE.fullmatch(self.local)
            or _GAIN_MAP.search(self.namespace + self.local)
            or _ATTACHMENT_NAMESPACES.search(self.namespace)
        )


_ROOT = Name.of("rdf:RDF")


class Xmp:
    """A parsed packet."""

    def __init__(self, data: bytes) -> None:
        self._data, self._changed = data, False
        utf16 = b"\0" in data[:4]
        # Without namespaces, since writers forget to declare them and the prefixes must survive as they are.
        self._document = expatbuilder.parseString(data if utf16 else data.strip(b"\0 \r\n\t"), namespaces=False)
        self._nodes = list(_walk(self._document.documentElement, {}))

    @classmethod
    def parse(cls, data: bytes) -> "Xmp | None":
        """None unless it is well-formed XML that declares no entities, which XMP forbids."""
        try:
            xmp = cls(data)
        except (ExpatError, LookupError, ValueError, RecursionError):
            return None
        return None if xmp._document.doctype else xmp

    @classmethod
    def of(cls, properties: dict[str, list[str]]) -> "Xmp":
        """A new packet, from the values of properties with names such as "dc:title"."""
        prefixes = sorted({name.partition(":")[0] for name in properties})
        declarations = "".join(f' xmlns:{prefix}="{NAMESPACES[prefix]}"' for prefix in prefixes)
        elements = "".join(_element(name, values) for name, values in properties.items())
        return cls(
            f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_ROOT.namespace}">'
            f'<rdf:Description rdf:about=""{declarations}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>'.encode()
        )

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

    def values(self, prefixed: str) -> list[str]:
        """The text of a property such as "dc:title", or of each item if it is a list."""
        wanted = Name.of(prefixed)
        texts = (text for name, node in self._nodes if name == wanted for text in _texts(node))
        return [text.strip() for text in texts if text.strip()]

    def join(self, other: "Xmp") -> bool:
        """Take over another packet's properties. False if either is not RDF, and so has no place for them."""
        root, other_root = self._root(), other._root()
        if root is None or other_root is None:
            return False
        for description in _children(other_root):
            for name, node in other._nodes:
                declared_above = isinstance(node, Attr) and node.ownerElement in (other_root, other_root.parentNode)
                if declared_above and not name.local and not description.hasAttribute(node.nodeName):
                    description.setAttribute(node.nodeName, name.namespace)
            root.appendChild(description)
        self._note_change()
        return True

    def split(self, room: int) -> "Xmp | None":
        """Move the longest properties to a new packet until this one fits `room` bytes. None if it never does."""
        lengths = {
            name: len(node.value if isinstance(node, Attr) else node.toxml()) for name, node in self._properties()
        }
        moved = Xmp(self.to_bytes() or self._data)
        for name in sorted(lengths, key=lengths.__getitem__, reverse=True):
            self._remove([node for other, node in self._properties() if other == name])
            if len(self.to_bytes() or b"") <= room:
                kept = {other for other, _ in self._properties()}
                moved._remove([node for other, node in moved._properties() if other in kept])
                return moved
        return None

    def drop(self, unwanted: Callable[[Name], bool]) -> None:
        """Remove every property of a kind, with all that is inside it."""
        self._remove([node for name, node in self._nodes if unwanted(name)])

    def to_bytes(self) -> bytes | None:
        """The packet: as it came if nothing was dropped, and None if everything was."""
        if not self._changed:
            return self._data
        return "".join(node.toxml() for node in self._document.childNodes).encode() if self._nodes else None

    def _root(self) -> Element | None:
        return next((node for name, node in self._nodes if name == _ROOT and isinstance(node, Element)), None)

    def _properties(self) -> list[tuple[Name, Element | Attr]]:
        """The outermost properties: the attributes and children of each description."""
        root = self._root()
        descriptions = set(_children(root)) if root else set()
        named = [(name, node) for name, node in self._nodes if name.local and name.namespace != _ROOT.namespace]
        return [(name, node) for name, node in named if _owner(node) in descriptions]

    def _remove(self, nodes: list[Element | Attr]) -> None:
        for node in nodes:
            if isinstance(node, Attr) and node.ownerElement:
                node.ownerElement.removeAttribute(node.name)
            elif node.parentNode:
                node.parentNode.removeChild(node)
        if nodes:
            self._note_change()

    def _note_change(self) -> None:
        self._changed, self._nodes = True, list(_walk(self._document.documentElement, {}))


def _element(prefixed: str, values: list[str]) -> str:
    texts = [escape(_NOT_IN_XML.sub("", value), quote=False) for value in values]
    container = CONTAINERS.get(prefixed)
    if container == "Alt":
        content = '<rdf:Alt><rdf:li xml:lang="x-default">' + "\n".join(texts) + "</rdf:li></rdf:Alt>"
    elif container:
        content = f"<rdf:{container}>" + "".join(f"<rdf:li>{text}</rdf:li>" for text in texts) + f"</rdf:{container}>"
    else:
        content = "; ".join(texts)
    return f"<{prefixed}>{content}</{prefixed}>"


def _owner(node: Element | Attr) -> object:
    return node.ownerElement if isinstance(node, Attr) else node.parentNode


def _children(element: Element) -> list[Element]:
    return [child for child in element.childNodes if isinstance(child, Element)]


def _texts(node: Element | Attr) -> Iterator[str]:
    for child in node.childNodes:
        if isinstance(child, Text):
            yield child.data
        elif isinstance(child, Element):
            yield from _texts(child)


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
    for child in _children(element):
        yield from _walk(child, namespaces)
