// A stack holds a TIFF's samples as they were stored. Here a picture is made to look as its page did, as
// `imgsvd decompress --frame` makes it: upright, in the colours that its samples stand for, and in its true shape.

/** @import { Picture } from "./png.js" */
import { arrayLike, PALETTE, pageBands, WHITE_IS_ZERO } from "./bands.js";
import { damaged } from "./errors.js";
import { readResolution } from "./exif.js";
import { roundToEven } from "./stack/types.js";

/** @typedef {Picture & { pixels: Uint8Array | Uint16Array }} Unsigned a picture that a PNG can hold */

const ORIENTATION_TAG = 274;

/**
 * @param {Picture} picture
 * @returns {picture is Unsigned}
 */
export const isUnsigned = (picture) => picture.pixels instanceof Uint8Array || picture.pixels instanceof Uint16Array;

/** @param {Picture} picture */
export const peakOf = ({ pixels }) => 256 ** pixels.BYTES_PER_ELEMENT - 1;

/**
 * What the description of a stack's frames says of how to show them.
 * @param {Pick<Picture, "metadata" | "frame">} picture
 */
export function pageLook({ metadata, frame = 1 }) {
  const { tags } = metadata?.origin ?? {};
  const { count, photometric, bilevel } = pageBands({ metadata });
  const stated = Array.isArray(tags) && tags.find((tag) => tag?.[0] === ORIENTATION_TAG)?.[2];
  return {
    orientation: [2, 3, 4, 5, 6, 7, 8].includes(stated) ? Number(stated) : 1,
    hasPalette: photometric === PALETTE && (frame - 1) % count === 0,
    isNegative: photometric === WHITE_IS_ZERO && !bilevel, // bilevel is stored with black at zero
  };
}

/**
 * A picture, turned and mirrored as its orientation says.
 * @param {Picture} picture
 * @returns {Picture}
 */
export function upright(picture) {
  const { orientation } = pageLook(picture);
  if (orientation === 1) return picture;
  const [width, height] = orientation < 5 ? [picture.width, picture.height] : [picture.height, picture.width];
  return rearranged(picture, width, height, (row, column) => {
    const stored = storedPlace(orientation, width, height, row, column);
    return stored.row * picture.width + stored.column;
  });
}

/**
 * Where the file stores a pixel of an upright picture of this width and height.
 * @type {(orientation: number, width: number, height: number, y: number, x: number) => { row: number, column: number }}
 */
export function storedPlace(orientation, width, height, y, x) {
  const down = orientation % 4 === 0 || orientation % 4 === 3 ? height - 1 - y : y; // for 3, 4, 7 and 8
  const across = orientation % 4 > 1 ? width - 1 - x : x; // for 2, 3, 6 and 7
  return orientation < 5 ? { row: down, column: across } : { row: across, column: down };
}

/**
 * The grays or colours that a picture's samples stand for. Types that a PNG cannot hold have no fixed white,
 * so they stay as they are.
 * @param {Picture} stored
 * @returns {Picture}
 */
export function inTrueColours(stored) {
  if (!isUnsigned(stored)) return stored;
  if (stored.type === "bool") return widened(stored, 1);
  if (!stored.metadata?.origin?.page) return stored;
  const { hasPalette, isNegative } = pageLook(stored);
  const { bits = 8 * stored.pixels.BYTES_PER_ELEMENT, bilevel, isPremultiplied } = pageBands(stored);
  const top = bilevel ? 255 : 2 ** bits - 1;
  const picture = hasPalette ? lookedUp(stored, top, bilevel) : widened(stored, top);
  const { channels, pixels } = picture;
  const hasAlpha = channels % 2 === 0;
  if (!hasAlpha && !isNegative) return picture;

  const [shown, peak] = [pixels.slice(), peakOf(picture)];
  for (let pixel = 0; pixel < pixels.length; pixel += channels) {
    const alpha = hasAlpha ? pixels[pixel + channels - 1] : peak;
    for (let at = pixel; at < pixel + (channels < 3 ? 1 : 3); at++) {
      const straight = isPremultiplied ? roundToEven(Math.min((pixels[at] * peak) / alpha, peak)) : pixels[at];
      // Nobody sees the colour under alpha 0, yet it may hold what was erased.
      shown[at] = alpha === 0 ? 0 : isNegative ? peak - straight : straight;
    }
  }
  return { ...picture, pixels: shown };
}

/** @type {(picture: Unsigned, top: number) => Unsigned} samples from 0 to `top`, scaled to 8 or 16 bits */
function widened(picture, top) {
  if (top === peakOf(picture)) return picture;
  const [Wide, white] = top <= 255 ? [Uint8Array, 255] : [Uint16Array, 65535];
  const pixels = new Wide(picture.pixels.length);
  for (let at = 0; at < pixels.length; at++)
    pixels[at] = (Math.min(picture.pixels[at], top) * white + (top >> 1)) / top;
  return { ...picture, pixels };
}

/** @type {(picture: Unsigned, top: number, bilevel: boolean) => Unsigned} a palette's colours, with any alpha */
function lookedUp(picture, top, bilevel) {
  const palette = readPalette(picture.metadata?.origin?.colormap);
  const hasAlpha = picture.channels === 2;
  const channels = palette.channels + Number(hasAlpha);
  const pixels = arrayLike(palette.pixels, picture.width * picture.height * channels);
  const alphaScale = peakOf(palette) / top;
  for (let from = 0, to = 0; to < pixels.length; from += picture.channels) {
    // A lossy file can move a sample past the palette's end.
    const entry = Math.min(picture.pixels[from] >> (bilevel ? 7 : 0), palette.width - 1);
    for (let colour = 0; colour < palette.channels; colour++)
      pixels[to++] = palette.pixels[entry * palette.channels + colour];
    if (hasAlpha) pixels[to++] = roundToEven(picture.pixels[from + 1] * alphaScale);
  }
  return { ...picture, channels, pixels };
}

/**
 * TIFF's ColorMap as one row of pixels. Its entries have 16 bits, but nearly always hold 8, in old files unscaled.
 * @param {unknown} colormap
 */
function readPalette(colormap) {
  const [red, green, blue] = Array.isArray(colormap) ? colormap : [];
  if (![red, green, blue].every((row) => Array.isArray(row) && row.length > 0 && row.length === red.length)) {
    throw damaged("its palette is unreadable");
  }
  const isGray = red.join() === green.join() && red.join() === blue.join();
  const entries = Uint16Array.from(isGray ? red : [...red.keys()].flatMap((at) => [red[at], green[at], blue[at]]));
  /** @type {Uint8Array | Uint16Array} */
  let pixels = entries;
  if (entries.every((entry) => entry < 256)) pixels = Uint8Array.from(entries);
  else if (entries.every((entry) => entry % 257 === 0 || entry % 256 === 0)) {
    pixels = Uint8Array.from(entries, (entry) => entry >> 8);
  }
  return { width: red.length, height: 1, channels: isGray ? 1 : 3, pixels };
}

/**
 * An upright picture's width and height on a screen. They are larger than its own if its pixels are not square.
 * @param {Picture} picture
 */
export function trueSize(picture) {
  const resolution = readResolution(picture.metadata?.exif);
  const stated = picture.metadata?.origin?.resolution; // a stack's, as two fractions
  const [across, down] = Array.isArray(stated) ? stated.map((pair) => pair?.[0] / pair?.[1]) : [];
  const stored = pageLook(picture).orientation < 5 ? down / across : across / down;
  const turned = resolution ? resolution.down / resolution.across : stored; // the EXIF is upright already
  const aspect = turned >= 1 / 16 && turned <= 16 ? turned : 1; // a pixel's width over its height
  return { x: Math.round(picture.width * Math.max(aspect, 1)), y: Math.round(picture.height / Math.min(aspect, 1)) };
}

/**
 * An upright picture in its true shape, by repeating rows or columns.
 * @param {Picture} picture
 * @returns {Picture}
 */
export function withSquarePixels(picture) {
  const { width, height, metadata } = picture;
  const { x, y } = trueSize(picture);
  if (x === width && y === height) return picture;
  /** @type {(row: number, column: number) => number} */
  const nearest = (row, column) => Math.floor((row * height) / y) * width + Math.floor((column * width) / x);
  return { ...rearranged(picture, x, y, nearest), metadata: { ...metadata, exif: undefined } };
}

/**
 * A picture made of another's pixels.
 * @param {Picture} picture
 * @param {number} width
 * @param {number} height
 * @param {(row: number, column: number) => number} source which of the old pixels, counted row by row, goes there
 * @returns {Picture}
 */
function rearranged(picture, width, height, source) {
  const { channels } = picture;
  const pixels = arrayLike(picture.pixels, width * height * channels);
  const holes = picture.holes && new Uint8Array(width * height);
  for (let row = 0, to = 0; row < height; row++) {
    for (let column = 0; column < width; column++, to++) {
      const from = source(row, column);
      for (let channel = 0; channel < channels; channel++)
        pixels[to * channels + channel] = picture.pixels[from * channels + channel];
      if (holes && picture.holes) holes[to] = picture.holes[from];
    }
  }
  return { ...picture, width, height, pixels, holes };
}
