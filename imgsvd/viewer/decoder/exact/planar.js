// The planar method, which reads a block one plane after another.

/** @import { Block } from "./block.js" */
import { clip } from "../range-decoder.js";
import { Fit, planeDistance, planeTaps } from "./prediction.js";
import { five, lowBits, readSteps, sizeContext, tableEntry } from "./sample.js";

const RUN = 32;

/** A channel's two fits: that for the first rows of its planes, and that for the others. */
export function planarFits() {
  const fits = [0, 1].map(() => new Fit(4 * RUN, 2, 4));
  fits[0].weights.fill(0);
  return fits;
}

/**
 * @param {Block} block
 * @param {number} frame
 * @param {number} channel
 */
export function readPlanarPlane(block, frame, channel) {
  const { levels: s, misses: m, channels: west, R, F, width, height, decoder, streaks } = block;
  const { top } = block.settings.channels[channel];
  const north = R * west;
  const number = frame * west + channel;
  const [oneBefore, earlier] = [1, Math.max(west, 2)].map((k) =>
    k <= number ? planeDistance(k, channel, west, F) | 0 : -2 * north,
  );
  const tapsByRow = [true, false].map((isFirstRow) => planeTaps(number, west, R, F, isFirstRow));
  /** @param {number} at */
  const cross = (at) => 2 * m[at] + m[at - west] + m[at + west] + m[at - north] + m[at + north];
  const { entries } = decoder;

  for (let y = 0; y < height; y++) {
    const start = block.rowStart(frame, y) * west + channel;
    const taps = tapsByRow[Math.min(y, 1)];
    const fit = block.fits[channel][Math.min(y, 1)];
    s[start - 2 * west] = s[start - west] = s[start - north];
    let isSkipped = false;
    for (let x = 0, at = start; x < width; x++, at += west) {
      const run = (x >> 5) + 1;
      if (x % RUN === 0) {
        entries[0] = tableEntry(channel, 4, 2 * streaks[run] + Math.min(streaks[run - 1], 1));
        isSkipped = y > 0 && streaks[run] > 1 && decoder.bit(1, 0) === 1;
        streaks[run] = Math.min(streaks[run] + 1, 7); // until a sample is not as predicted
      }
      const up = at - north;
      const left = s[at - west];
      // The shifts wrap the sum round, as a 32-bit one would be.
      const prediction = clip(16 * left + ((fit.predict(s, at, taps) << 10) >> 10), 0, 16 * top) | 0;
      const centre = (prediction + 8) >> 4;
      if (isSkipped) {
        s[at] = centre;
        m[at] = Math.abs(16 * centre - prediction);
        continue;
      }
      const close = 4 * (m[at - west] + m[up]) + 3 * (m[up - west] + m[up + west]);
      const beside = m[at - 2 * west] + m[up - 2 * west] + m[up + 2 * west];
      const higher = m[up - north - west] + m[up - north] + m[up - north + west];
      const before = at + oneBefore;
      const expected = (close + beside + higher + cross(before) + cross(at + earlier)) >> 5;
      const lean = prediction - 16 * centre;
      const side = (lean >> 31) | 1;
      const shift = lowBits(expected);
      const unit = 1 << shift;
      const coarseness = Math.min(shift, 3);

      const [toLeft, toAbove] = [Math.imul(side, left - centre), Math.imul(side, s[up] - centre)];
      const neighbours = 5 * five(toLeft, unit) + five(toAbove, unit);
      const pointers =
        5 * five(toLeft + Math.imul(side, s[before] - s[before - west]), unit) +
        five(toAbove + Math.imul(side, s[before] - s[before - north]), unit);
      let brightness = centre >> Math.max(28 - Math.clz32(top), 0);
      if (centre === 0) brightness = 16;
      else if (centre === top) brightness = 17;
      entries[0] = tableEntry(channel, 0, sizeContext(expected, lean, shift));
      entries[1] = tableEntry(channel, 1, 4 * neighbours + coarseness);
      entries[2] = tableEntry(channel, 2, 4 * pointers + coarseness);
      entries[3] = tableEntry(channel, 3, 4 * brightness + coarseness);
      const steps = readSteps(decoder, 4, shift);
      if (steps !== 0) streaks[run] = 0;
      s[at] = clip(centre + Math.imul(side, steps), 0, top);
      m[at] = Math.abs(16 * s[at] - prediction);

      if (y > 0 && ((x >> 5) + y) % 4 > 0) continue;
      const count = taps.length >> 1;
      fit.add(count, s[at] - left, expected + (m[at] >> 2) + 4);
      while (x === width - 1 && fit.learnt % RUN > 0) fit.add(count, 0, Infinity); // zeros fill a row's last run
    }
    const end = start + width * west;
    s[end] = s[end + west] = s[end - west];
    for (let at = start; at < end && y === height - 1; at += west) s[at + north] = s[at];
  }
}
