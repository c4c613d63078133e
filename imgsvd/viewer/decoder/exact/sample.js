// Reading how far a sample is from its prediction.

/** @import { Block, Plane } from "./block.js" */
/** @import { LogisticDecoder } from "./logistic.js" */
import { REPEAT_ENTRIES } from "./repeats.js";

const UNARY = 14;
const SAMPLE_TABLE = 256 * UNARY;
export const ALL_ENTRIES = REPEAT_ENTRIES + 4 * 6 * SAMPLE_TABLE;

const HALF_OCTAVE_START = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192];
const HALF_OCTAVES = new Uint8Array(193).map((_, v) => HALF_OCTAVE_START.findLastIndex((start) => start <= v) + 1);

/** @param {number} value */
const halfOctaves = (value) => HALF_OCTAVES[Math.min(value, 192)];
/** @param {number} value */
const octaves = (value) => Math.min(32 - Math.clz32(value), 7);
// These take the sign of a difference, since branches on it would be guessed wrong half the time.
/** @type {(value: number, unit: number) => number} */
const three = (value, unit) => 1 + ((value + unit - 1) >> 31) - ((unit - 1 - value) >> 31);
/** @type {(value: number, unit: number) => number} */
export const five = (value, unit) => three(value, unit) + three(value, 2 * unit);

/** @type {(channel: number, table: number, context: number) => number} */
export const tableEntry = (channel, table, context) =>
  REPEAT_ENTRIES + SAMPLE_TABLE * (6 * channel + table) + UNARY * context;

/** @type {(expected: number) => number} how many low bits of a miss are not modelled */
export const lowBits = (expected) => Math.max(27 - Math.clz32(expected + (expected >> 1)), 0);

/** @type {(expected: number, lean: number, shift: number) => number} */
export function sizeContext(expected, lean, shift) {
  const guess = expected + (expected >> 1);
  return shift > 0 ? 120 + 4 * shift + (guess >> (shift + 2)) : 4 * guess + Math.min(Math.abs(lean) >> 1, 3);
}

/**
 * A signed miss, under the first `count` of the decoder's entries.
 * @type {(decoder: LogisticDecoder, count: number, shift: number) => number}
 */
export function readSteps(decoder, count, shift) {
  const { stream } = decoder;
  let high = 0;
  while (high < UNARY && decoder.bit(count, high)) high++;
  if (high === UNARY) {
    let bits = 0;
    while (bits + shift < 28 && stream.raw(1)) bits++;
    high += (1 << bits) + stream.raw(bits) - 1;
  }
  const place = (high << shift) + stream.raw(shift);
  return place & 1 ? (place + 1) >> 1 : 0 - (place >> 1);
}

/**
 * The level of the sample at `at`.
 * @param {Block} block
 * @param {Plane} plane
 * @param {number} at
 * @param {number} prediction
 * @param {number} expected
 * @param {number} activity
 * @param {number} refused
 */
export function readSample(block, plane, at, prediction, expected, activity, refused) {
  const { levels: s, misses: m, channels: west, decoder } = block;
  const { number, channel, step, top } = plane;
  const north = block.R * west;
  const centre = (prediction + 8) >> 4;
  const left = s[at - west] - centre;
  const above = s[at - north] - centre;
  const corner = s[at - north - west] - centre;
  const ahead = s[at - north + west] - centre;
  const lean = step > 1 ? Math.floor((4 * (left + above + corner + ahead)) / step) : prediction - 16 * centre;
  const side = (lean >> 31) | 1;
  const shift = lowBits(expected);
  // No difference reaches 2²⁸, so a larger unit would give the same classes.
  const unit = Math.min(Math.max(step >> 2, 1) * (1 << shift), 1 << 28) | 0;
  const before = at + plane.oneBefore;

  const neighbours =
    25 * Math.min(shift, 3) + 5 * five(Math.imul(side, left), unit) + five(Math.imul(side, above), unit);
  let earlier = 0;
  if (number >= 1) {
    const around = m[before - west] + m[before - north] + m[before - north - west] + m[before - north + west];
    earlier = 8 * halfOctaves(m[before] >> (shift + 1)) + octaves(around >> (shift + 3));
  }
  const busyness =
    8 * halfOctaves(activity >> shift) + (number >= 2 ? octaves(m[at + plane.twoBefore] >> (shift + 1)) : 0);
  let others;
  if (channel > 0) {
    others = 75 * Math.min(shift, 2) + 25 * three(Math.imul(side, ahead + s[before] - s[before - north + west]), unit);
    others += 5 * five(Math.imul(side, left + s[before] - s[before - west]), unit);
    others += five(Math.imul(side, above + s[before] - s[before - north]), unit);
  } else {
    others = 81 * Math.min(shift, 2) + 3 * three(Math.imul(side, ahead), unit) + three(Math.imul(side, corner), unit);
    const past = at - block.F * west;
    if (number > 0)
      others +=
        9 * three(Math.imul(side, s[past] - centre), unit) +
        27 * three(Math.imul(side, s[past + north] - centre), unit);
  }
  let brightness = centre >> Math.max(28 - Math.clz32(top), 0);
  if (refused >= 0) brightness = 18 + five(Math.imul(side, refused - centre), 1);
  else if (centre === 0) brightness = 16;
  else if (centre === top) brightness = 17;

  const { entries } = decoder;
  entries[0] = tableEntry(channel, 0, sizeContext(expected, lean, shift));
  entries[1] = tableEntry(channel, 1, neighbours);
  entries[2] = tableEntry(channel, 2, earlier);
  entries[3] = tableEntry(channel, 3, busyness);
  entries[4] = tableEntry(channel, 4, others);
  entries[5] = tableEntry(channel, 5, 4 * brightness + Math.min(shift, 3));
  const steps = readSteps(decoder, 6, shift);
  return Math.min(Math.max(centre + Math.imul(side, steps) * step, 0), top) | 0;
}
