// Stretching deep samples over the range that a screen shows.

/** @import { Picture } from "../decoder/png.js" */
import { isUnsigned, pageLook } from "../decoder/shown.js";

/** @typedef {{ black: number, white: number }} Levels the samples that are shown as black and as white */

const LEVEL_SAMPLES = 50_000;
const CLIPPED_SHARE = 0.001; // at each end, so that a few hot pixels do not set the scale

/**
 * The levels between which nearly all of a picture lies.
 * @param {Picture} picture
 * @returns {Levels}
 */
export function automaticLevels(picture) {
  const [low, high] = usualRange(picture);
  // A negative of unsigned samples has been inverted already.
  return pageLook(picture).isNegative && !isUnsigned(picture)
    ? { black: high, white: low }
    : { black: low, white: high };
}

/**
 * Two different values that hold nearly all of the finite samples between them.
 * @param {Picture} picture
 */
function usualRange({ width, height, channels, pixels }) {
  const colours = channels < 3 ? 1 : 3;
  const count = Math.min(width * height, LEVEL_SAMPLES);
  const picked = new Float64Array(count * colours);
  for (let n = 0; n < count; n++) {
    // Steps of the golden ratio fall in with no row or pattern.
    const pixel = count < LEVEL_SAMPLES ? n : Math.floor(((n * 0.6180339887) % 1) * width * height);
    for (let channel = 0; channel < colours; channel++)
      picked[n * colours + channel] = pixels[pixel * channels + channel];
  }
  const sorted = picked.filter(Number.isFinite).sort();
  const clipped = Math.floor(CLIPPED_SHARE * sorted.length);
  if (sorted[clipped] < sorted[sorted.length - 1 - clipped])
    return [sorted[clipped], sorted[sorted.length - 1 - clipped]];

  // All but a few pixels are alike, so those few are what there is to see.
  let [low, high] = [Infinity, -Infinity];
  for (let at = 0; at < pixels.length; at++) {
    if (at % channels >= colours || !Number.isFinite(pixels[at])) continue;
    low = Math.min(low, pixels[at]);
    high = Math.max(high, pixels[at]);
  }
  return low < high ? [low, high] : [Math.min(low, 0), Math.max(high, 0) || 1];
}

/**
 * Whether a picture first shows stretched: a deep stack does, and so does deep gray that would be nearly black.
 * @param {Picture} picture
 * @param {boolean} isStack
 */
export function startsStretched(picture, isStack) {
  if (!isUnsigned(picture)) return true;
  if (picture.pixels instanceof Uint8Array || pageLook(picture).hasPalette) return false;
  return isStack || (picture.channels < 3 && !picture.metadata?.icc && automaticLevels(picture).white < 65535 / 4);
}

/**
 * The picture in 16 bits, from 0 at the black level to 65,535 at the white one. Alpha stays as it is.
 * @param {Picture} picture of more than 8 bits
 * @param {Levels} levels
 * @returns {Picture}
 */
export function stretched(picture, { black, white }) {
  const { channels, pixels } = picture;
  const out = new Uint16Array(pixels);
  const gain = 65535 / (white - black);
  for (let channel = 0; channel < (channels < 3 ? 1 : 3); channel++) {
    for (let at = channel; at < out.length; at += channels) {
      out[at] = Math.min(Math.max((pixels[at] - black) * gain + 0.5, 0), 65535);
    }
  }
  return { ...picture, pixels: out };
}
