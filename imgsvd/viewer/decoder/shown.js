// A stack holds a TIFF's samples as they were stored. Here a frame is made to look as its page did, as
// `imgsvd decompress --frame` makes it: upright, in the colours that its samples stand for, and in its true shape.

/** @import { Samples } from "./container.js" */
/** @import { Picture } from "./png.js" */
import { damaged } from "./errors.js";
import { readResolution } from "./exif.js";

const WHITE_IS_ZERO = 0, // TIFF's photometric interpretations
  PALETTE = 3;
const ORIENTATION_TAG = 274;

/** @param {Picture} picture */
export const isUnsigned = ({ pixels }) => pixels instanceof Uint8Array || pixels instanceof Uint16Array;

/**
 * What the description of a stack's frames says of how to show them.
 * @param {Pick<Picture, "metadata">} picture
 */
export function pageLook({ metadata }) {
  const { page, tags } = metadata?.origin ?? {};
  const { samples, photometric, bilevel } = Object(page);
  const stated = Array.isArray(tags) && tags.find((tag) => tag?.[0] === ORIENTATION_TAG)?.[2];
  return {
    orientation: [2, 3, 4, 5, 6, 7, 8].includes(stated) ? Number(stated) : 1,
    hasPalette: samples === 1 && photometric === PALETTE,
    isNegative: samples === 1 && photometric === WHITE_IS_ZERO && !bilevel, // bilevel is stored with black at zero
    bilevel: Boolean(bilevel),
  };
}

/**
 * The first frame, turned and mirrored as its orientation says.
 * @param {Picture} picture
 */
export function upright(picture) {
  const { width, height, channels, pixels } = picture;
  const { orientation } = pageLook(picture);
  if (orientation === 1) return { ...picture, pixels: pixels.subarray(0, width * height * channels) };
  const flipsRows = [3, 4, 6, 7].includes(orientation),
    flipsColumns = [2, 3, 7, 8].includes(orientation);
  /** @type {(row: number, column: number) => number} */
  const mirrored = (row, column) =>
    (flipsRows ? height - 1 - row : row) * width + (flipsColumns ? width - 1 - column : column);
  if (orientation < 5) return rearranged(picture, width, height, mirrored);
  return rearranged(picture, height, width, (row, column) => mirrored(column, row));
}

/**
 * The grays or colours that a frame's samples stand for. Signed and float samples have no white until they are
 * stretched, so they stay as they are.
 * @param {Picture} frame
 * @returns {Picture}
 */
export function inTrueColours(frame) {
  const { hasPalette, isNegative, bilevel } = pageLook(frame);
  if (!isUnsigned(frame) || frame.channels > 1) return frame;
  if (isNegative) return { ...frame, pixels: frame.pixels.map((sample) => ~sample) };
  if (!hasPalette) return frame;
  const palette = readPalette(frame.metadata?.origin?.colormap);
  // Loss can carry a sample past the palette's end.
  const entry = (/** @type {number} */ sample) => Math.min(bilevel ? sample >> 7 : sample, palette.width - 1);
  const { width, height, pixels } = frame;
  return rearranged({ ...frame, ...palette }, width, height, (row, column) => entry(pixels[row * width + column]));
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
  /** @type {Samples} */
  let pixels = entries;
  if (entries.every((entry) => entry < 256)) pixels = Uint8Array.from(entries);
  else if (entries.every((entry) => entry % 257 === 0 || entry % 256 === 0)) {
    pixels = Uint8Array.from(entries, (entry) => entry >> 8);
  }
  return { width: red.length, channels: isGray ? 1 : 3, pixels };
}

/**
 * An upright picture's width and height on a screen. They are larger than its own if its pixels are not square.
 * @param {Picture} picture
 */
export function trueSize(picture) {
  const resolution = readResolution(picture.metadata?.exif);
  const stated = picture.metadata?.origin?.resolution; // a stack's, as two fractions
  const [across, down] = Array.isArray(stated) ? stated.map((pair) => pair?.[0] / pair?.[1]) : [];
  const stored = resolution ? resolution.down / resolution.across : down / across; // a pixel's width over its height
  const turned = pageLook(picture).orientation < 5 ? stored : 1 / stored;
  const aspect = turned >= 1 / 16 && turned <= 16 ? turned : 1;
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
  const { channels, pixels } = picture;
  const SampleArray = /** @type {new (length: number) => Samples} */ (pixels.constructor);
  const moved = new SampleArray(width * height * channels);
  for (let row = 0, to = 0; row < height; row++) {
    for (let column = 0; column < width; column++) {
      const from = source(row, column) * channels;
      for (let channel = 0; channel < channels; channel++) moved[to++] = pixels[from + channel];
    }
  }
  return { ...picture, width, height, pixels: moved };
}
