// Stretching deep samples over the range that a screen shows.

/** @import { Picture } from "../decoder/png.js" */

/** @typedef {{ black: number, white: number }} Levels */

const LEVEL_SAMPLES = 50_000;
const CLIPPED_SHARE = 0.001; // at each end, so that a few hot pixels do not set the scale

/** @param {Picture} picture */
export const isUnsigned = ({ pixels }) => pixels instanceof Uint8Array || pixels instanceof Uint16Array;

/**
 * The levels between which nearly all of a picture lies.
 * @param {Picture} picture
 * @returns {Levels}
 */
export function automaticLevels({ width, height, channels, pixels }) {
  const colours = channels < 3 ? 1 : 3;
  const count = Math.min(width * height, LEVEL_SAMPLES);
  const sample = new Float32Array(count * colours);
  for (let n = 0; n < count; n++) {
    // Steps of the golden ratio fall in with no row or pattern.
    const pixel = count < LEVEL_SAMPLES ? n : Math.floor(((n * 0.6180339887) % 1) * width * height);
    for (let channel = 0; channel < colours; channel++)
      sample[n * colours + channel] = pixels[pixel * channels + channel];
  }
  sample.sort();
  const clipped = Math.floor(CLIPPED_SHARE * sample.length);
  const [black, white] = [sample[clipped], sample[sample.length - 1 - clipped]];
  if (black < white) return { black, white };

  // All but a few pixels are alike, so those few are what there is to see.
  const levels = { black, white };
  for (let at = 0; at < pixels.length; at++) {
    if (at % channels >= colours) continue;
    levels.black = Math.min(levels.black, pixels[at]);
    levels.white = Math.max(levels.white, pixels[at]);
  }
  return levels.black < levels.white ? levels : { black: Math.min(black, 0), white: Math.max(white, 0) || 1 };
}

/**
 * Whether a picture first shows stretched: a deep stack does, and so does deep gray that would be nearly black.
 * @param {Picture} picture
 * @param {boolean} isStack
 */
export function startsStretched(picture, isStack) {
  if (picture.pixels instanceof Uint8Array) return false;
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
