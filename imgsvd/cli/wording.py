"""Sentences that several commands print."""

COMES_BACK = {
    "same bytes": "it will come back byte for byte",
    "same values": "it will come back with the same pages, types, values and tags, but other bytes",
    "same tags": "it will come back as the same file, with the samples as they are decoded",
}
