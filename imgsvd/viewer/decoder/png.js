// Pixels as a PNG, with the chunks that `imgsvd decompress` writes, so that a browser colours both alike.

/** @import { Bytes } from "./bytes.js" */
/** @import { Metadata, Samples } from "./container.js" */
/** @import { AnySamples } from "./stack/types.js" */
import { adler32, crc32, joined, streamOf } from "./bytes.js";
import { IsvdError } from "./errors.js";
import { readResolution } from "./exif.js";

/**
 * @typedef {object} Picture
 * @property {number} width
 * @property {number} height
 * @property {number} channels
 * @property {AnySamples} pixels
 * @property {Bytes} [holes] for each pixel 0, or its kind of hole
 * @property {string} [type]
 * @property {number} [frame] the first of a stack's frames that it is made of, counted from 1
 * @property {Partial<Metadata>} [metadata]
 */

const PNG_SIGNATURE = Uint8Array.of(137, 80, 78, 71, 13, 10, 26, 10);
const PNG_COLOUR_TYPES = [0, 4, 2, 6]; // by the number of channels
const STORED_BLOCK = 65535;

/**
 * A picture as a PNG of 8 or 16 bits.
 * @param {Picture} picture
 * @param {{ compress?: boolean }} [options] without compression it is far quicker to make and to show
 */
export async function encodePng({ width, height, channels, pixels, metadata = {} }, { compress = true } = {}) {
  if (!(pixels instanceof Uint8Array || pixels instanceof Uint16Array)) {
    throw new IsvdError("a PNG holds only unsigned samples of 8 or 16 bits; scale them first");
  }
  const { icc, srgb, gamma, exif, xmp } = metadata;
  const format = Uint8Array.of(8 * pixels.BYTES_PER_ELEMENT, PNG_COLOUR_TYPES[channels - 1], 0, 0, 0);
  const parts = [PNG_SIGNATURE, pngChunk("IHDR", bigEndian(width), bigEndian(height), format)];
  if (icc) parts.push(pngChunk("iCCP", ascii("ICC profile\0\0"), await deflate(icc)));
  else if (srgb) parts.push(pngChunk("sRGB", Uint8Array.of(0)));
  if (gamma) parts.push(pngChunk("gAMA", bigEndian(Math.round(gamma * 100_000))));
  const resolution = readResolution(exif);
  if (resolution) {
    const counts = [resolution.across, resolution.down].map((count) => bigEndian(Math.round(count)));
    parts.push(pngChunk("pHYs", ...counts, Uint8Array.of(Number(resolution.inMetres))));
  }
  if (exif) parts.push(pngChunk("eXIf", exif));
  if (xmp) parts.push(pngChunk("iTXt", ascii("XML:com.adobe.xmp\0\0\0\0\0"), xmp));
  const lines = scanLines(pixels, height, width * channels);
  const data = compress ? [await deflate(minusAbove(lines, height))] : storedStream(lines);
  return new Blob([...parts, pngChunk("IDAT", ...data), pngChunk("IEND")], { type: "image/png" });
}

/** @param {string} text */
const ascii = (text) => new TextEncoder().encode(text);

/** @param {number} value */
const bigEndian = (value) => Uint8Array.of(value >>> 24, value >>> 16, value >>> 8, value);

/** @type {(name: string, ...parts: Bytes[]) => Bytes} */
function pngChunk(name, ...parts) {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const chunk = joined([bigEndian(length), ascii(name), ...parts, bigEndian(0)]);
  chunk.set(bigEndian(crc32(chunk.subarray(4, -4))), chunk.length - 4);
  return chunk;
}

/** @type {(pixels: Samples, height: number, row: number) => Bytes} each row, big-endian, after a byte for its filter */
function scanLines(pixels, height, row) {
  const line = 1 + row * pixels.BYTES_PER_ELEMENT;
  const lines = new Uint8Array(height * line);
  const view = new DataView(lines.buffer);
  for (let y = 0; y < height; y++) {
    if (pixels.BYTES_PER_ELEMENT === 1) lines.set(pixels.subarray(y * row, (y + 1) * row), y * line + 1);
    else for (let x = 0; x < row; x++) view.setUint16(y * line + 1 + 2 * x, pixels[y * row + x]);
  }
  return lines;
}

/** @type {(lines: Bytes, height: number) => Bytes} PNG's filter 2, in place */
function minusAbove(lines, height) {
  const line = lines.length / height;
  for (let at = lines.length - 1; at >= line; at--) lines[at] -= lines[at - line];
  for (let y = 0; y < height; y++) lines[y * line] = 2;
  return lines;
}

/** @param {Bytes} bytes */
async function deflate(bytes) {
  const stream = streamOf(bytes).pipeThrough(new CompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * The pieces of a zlib stream that holds the bytes as they are.
 * @param {Bytes} bytes
 */
function storedStream(bytes) {
  const pieces = [Uint8Array.of(0x78, 1)];
  for (let at = 0; at < bytes.length; at += STORED_BLOCK) {
    const block = bytes.subarray(at, at + STORED_BLOCK);
    const isLast = at + STORED_BLOCK >= bytes.length;
    const start = Uint8Array.of(Number(isLast), block.length, block.length >> 8, ~block.length, ~block.length >> 8);
    pieces.push(start, block);
  }
  return [...pieces, bigEndian(adler32(bytes))];
}
