// Stretching samples over the range that a screen shows, and leaving out the holes.

/** @import { IsvdFile } from "../decoder/index.js" */
/** @import { Picture } from "../decoder/png.js" */
import { arrayLike } from "../decoder/bands.js";
import { isUnsigned, pageLook, peakOf } from "../decoder/shown.js";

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
 * Two different values that hold nearly all of the visible samples between them.
 * @param {Picture} picture
 */
function usualRange({ width, height, channels, pixels, holes }) {
  const colours = channels < 3 ? 1 : 3;
  /** @param {number} pixel */
  const isVisible = (pixel) => !holes?.[pixel] && (channels === colours || pixels[pixel * channels + colours] > 0);
  const count = Math.min(width * height, LEVEL_SAMPLES);
  const picked = [];
  for (let n = 0; n < count; n++) {
    // Steps of the golden ratio do not line up with any row or pattern.
    const pixel = count < LEVEL_SAMPLES ? n : Math.floor(((n * 0.6180339887) % 1) * width * height);
    if (!isVisible(pixel)) continue;
    for (let channel = 0; channel < colours; channel++) picked.push(Number(pixels[pixel * channels + channel]));
  }
  const sorted = Float64Array.from(picked).sort();
  const clipped = Math.floor(CLIPPED_SHARE * sorted.length);
  if (sorted[clipped] < sorted[sorted.length - 1 - clipped])
    return [sorted[clipped], sorted[sorted.length - 1 - clipped]];

  // All but a few pixels are alike, so those few are what there is to see.
  let [low, high] = [Infinity, -Infinity];
  for (let at = 0; at < pixels.length; at++) {
    if (at % channels >= colours || !isVisible(Math.floor(at / channels))) continue;
    low = Math.min(low, Number(pixels[at]));
    high = Math.max(high, Number(pixels[at]));
  }
  return low < high ? [low, high] : [Math.min(low, 0), Math.max(high, 0) || 1];
}

/**
 * Whether a picture has contrast controls, and whether it opens stretched. A plain TIFF is stored as a stack, but
 * counts as an ordinary picture.
 * @param {Picture & { pictures?: number }} picture
 * @param {IsvdFile} file
 */
export function initialContrast(picture, file) {
  const { origin, icc } = picture.metadata ?? {};
  const isStack = file.header.frames > 0;
  const isPlainTiff = origin?.page && !origin.georeference && picture.pictures === 1 && !picture.holes;
  const isMeasurement = isStack && !isPlainTiff;
  const isDeep = !(picture.pixels instanceof Uint8Array);
  const isFaint = () => {
    const { black, white } = automaticLevels(picture);
    return (isDeep ? white - black : isStack ? white : Infinity) < peakOf(picture) / 4;
  };
  const needsStretch = (isDeep && isMeasurement) || (picture.channels < 3 && !icc && isFaint());
  const isStretched = !isUnsigned(picture) || (needsStretch && !pageLook(picture).hasPalette);
  return { isStretched, hasControls: isDeep || isMeasurement || isStretched };
}

/**
 * The picture in 16 bits, from 0 at the black level to 65,535 at the white one. Unsigned alpha stays as it is, and
 * any other is opaque from 1 on.
 * @param {Picture} picture
 * @param {Levels} levels
 * @returns {Picture}
 */
function stretched(picture, { black, white }) {
  const { channels, pixels } = picture;
  const colours = channels < 3 ? 1 : 3;
  const alphaGain = isUnsigned(picture) ? 65535 / peakOf(picture) : 65535;
  const halfRange = white / 2 - black / 2; // the whole may be too large for a float64
  const out = new Uint16Array(pixels.length);
  for (let channel = 0; channel < channels; channel++) {
    for (let at = channel; at < out.length; at += channels) {
      const sample = Number(pixels[at]);
      const level = channel < colours ? 65535 * ((sample / 2 - black / 2) / halfRange) : alphaGain * sample;
      out[at] = Math.min(Math.max(level + 0.5, 0), 65535);
    }
  }
  return { ...picture, pixels: out };
}

/**
 * A picture as the screen has it: stretched if it has levels, and transparent in its holes.
 * @param {Picture} original
 * @param {Levels} [levels]
 * @returns {Picture}
 */
export function onScreen(original, levels) {
  const picture = levels ? stretched(original, levels) : original;
  const { width, height, channels, pixels, holes } = picture;
  const colours = channels < 3 ? 1 : 3;
  if (!holes && (channels === colours || isUnsigned(original))) return picture;
  const out = arrayLike(pixels, width * height * (colours + 1));
  const opaque = peakOf(picture);
  for (let pixel = 0, from = 0, to = 0; to < out.length; pixel++, from += channels, to += colours + 1) {
    const alpha = channels > colours ? pixels[from + colours] : opaque;
    if (holes?.[pixel] || !alpha) continue;
    for (let colour = 0; colour < colours; colour++) out[to + colour] = pixels[from + colour];
    out[to + colours] = alpha;
  }
  return { ...picture, channels: colours + 1, pixels: out };
}
