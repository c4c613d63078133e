"""The names of XMP properties: which give a place away, which must not outlive their file, and which we write."""

import re
from typing import NamedTuple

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
        """Whether it tells of the old file: how it was turned, its thumbnail, or what was attached to it."""
        return self.is_attachment or bool(
            _STALE.fullmatch(self.local)
            or _GAIN_MAP.search(self.namespace + self.local)
            or _ATTACHMENT_NAMESPACES.search(self.namespace)
        )
