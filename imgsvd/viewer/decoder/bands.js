// A stack holds a TIFF page's bands as frames. A page's colours and alpha are one picture, and each other band one more.

/** @import { Picture } from "./png.js" */

/** TIFF's photometric interpretations. */
export const WHITE_IS_ZERO = 0,
  RGB = 2,
  PALETTE = 3;
const SHOWN_BAND_BY_BAND = [5, 6, 8, 9]; // CMYK, YCbCr and two kinds of Lab
const PREMULTIPLIED_ALPHA = 1,
  STRAIGHT_ALPHA = 2;

/**
 * What the description of a stack's frames says of a page's bands.
 * @param {Pick<Picture, "metadata">} stack
 */
export function pageBands({ metadata }) {
  const { samples, photometric, extra, bits, bilevel } = Object(metadata?.origin?.page);
  const count = Number.isInteger(samples) && samples > 0 ? Number(samples) : 1;
  const colours = photometric === RGB && count >= 3 ? 3 : 1;
  const kinds = Array.isArray(extra) && extra.length ? extra.slice(0, count - colours) : [STRAIGHT_ALPHA];
  const marked = kinds.findIndex(Boolean);
  // Some programs call every band of a cube after the first alpha.
  const mayHaveAlpha = count > colours && (colours > 1 || count === 2) && !SHOWN_BAND_BY_BAND.includes(photometric);
  return {
    count,
    photometric,
    first: [...Array(colours).keys(), ...(mayHaveAlpha && marked >= 0 ? [colours + marked] : [])], // picture's bands
    isPremultiplied: kinds[marked] === PREMULTIPLIED_ALPHA,
    bits: Number.isInteger(bits) && bits >= 1 && bits <= 16 ? Number(bits) : undefined,
    bilevel: Boolean(bilevel),
  };
}

/**
 * The frames of each picture, counted from 0.
 * @param {Pick<Picture, "metadata" | "channels"> & { frames: number }} stack
 */
export function pictureFrames(stack) {
  const { count, first } = pageBands(stack);
  const frames = [...Array(stack.frames).keys()];
  if (stack.channels > 1 || stack.frames % count) return frames.map((frame) => [frame]);
  return frames.flatMap((frame) => {
    if (frame % count === 0) return [first.map((band) => frame + band)];
    return first.includes(frame % count) ? [] : [[frame]];
  });
}

/**
 * Where a frame lies in a stack of several axes: "T 2, Z 3, C 1" for a TIFF, and NumPy's "[1, 2, :, :]" for an array.
 * @param {Pick<Picture, "metadata" | "channels"> & { frames: number }} stack
 * @param {number} frame counted from 0
 */
export function sliceName(stack, frame) {
  const { array, shape, axes } = Object(stack.metadata?.origin);
  const [sides, order] = [array?.shape ?? shape, array?.order];
  if (!Array.isArray(sides) || !(order ? Array.isArray(order) : axes?.length === sides.length)) return "";
  // The axes that count the frames, slowest first. A page's bands, S, change fastest wherever the file has them.
  const pages = [...sides.keys()].filter((axis) => !"YXS".includes(axes?.[axis]));
  const bands = stack.channels === 1 ? [...sides.keys()].filter((axis) => axes?.[axis] === "S") : [];
  const counted = order ? order.slice(0, stack.channels === 1 ? -2 : -3) : [...pages, ...bands];
  const place = new Map();
  let stride = stack.frames;
  for (const axis of counted) {
    stride /= sides[axis];
    place.set(axis, Math.floor(frame / stride) % sides[axis]);
  }
  const { count, first } = pageBands(stack);
  const named = [...place.keys()].filter((axis) => sides[axis] > 1 && (axes?.[axis] !== "S" || count > first.length));
  if (stride !== 1 || named.length < 2) return "";
  if (order) return `[${sides.map((_, axis) => place.get(axis) ?? ":").join(", ")}]`;
  return named.map((axis) => `${axes[axis]} ${place.get(axis) + 1}`).join(", ");
}

/**
 * Frames as the channels of one picture. A pixel is a hole if any of its colours is.
 * @param {Pick<Picture, "pixels" | "holes">[]} frames with a hole for each sample
 * @param {number} channels of each frame
 * @returns {Pick<Picture, "pixels" | "holes" | "channels">}
 */
export function joinBands(frames, channels) {
  const count = frames[0].pixels.length / channels;
  const colours = frames.slice(0, frames.length < 3 ? 1 : 3);
  const holes = colours.some((frame) => frame.holes) ? new Uint8Array(count) : undefined;
  for (const { holes: own } of colours) {
    for (let at = 0; holes && own && at < own.length; at++) {
      if (own[at] > holes[Math.floor(at / channels)]) holes[Math.floor(at / channels)] = own[at];
    }
  }
  if (frames.length === 1) return { pixels: frames[0].pixels, holes, channels };
  const pixels = arrayLike(frames[0].pixels, count * frames.length);
  for (const [band, { pixels: own }] of frames.entries()) {
    for (let at = 0; at < count; at++) pixels[at * frames.length + band] = own[at];
  }
  return { pixels, holes, channels: frames.length };
}

/**
 * A new array of the same type.
 * @template {Picture["pixels"]} Array
 * @param {Array} samples
 * @param {number} length
 */
export const arrayLike = (samples, length) =>
  new /** @type {new (length: number) => Array} */ (samples.constructor)(length);
