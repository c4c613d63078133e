// One block's stream, to its levels.

/** @import { Bytes } from "../bytes.js" */
/** @import { ExactSettings } from "./layout.js" */
import { LogisticDecoder } from "./logistic.js";
import { planarFits, readPlanarPlane } from "./planar.js";
import { Fit, planeDistance, planeTaps, tapValues } from "./prediction.js";
import { mixHash, Repeats } from "./repeats.js";
import { ALL_ENTRIES, readSample } from "./sample.js";

/** @typedef {ReturnType<Block["plane"]>} Plane one channel of one frame */

const SPAN = 16;
const MAX_MISS = 2 ** 24;

export class Block {
  /**
   * @param {Bytes} bytes
   * @param {ExactSettings} settings
   * @param {number} frames
   * @param {number} height
   * @param {number} width
   */
  constructor(bytes, settings, frames, height, width) {
    this.settings = settings;
    this.channels = settings.channels.length;
    this.height = height;
    this.width = width;
    this.R = width + 6;
    this.F = (height + 6) * this.R;
    this.levels = new Int32Array(frames * this.F * this.channels);
    this.misses = new Int32Array(this.levels.length);
    this.decoder = new LogisticDecoder(bytes, ALL_ENTRIES, settings.repeats || settings.planar);
    const columnFits = () => Array.from({ length: Math.min(Math.ceil(width / 128), 32) }, () => new Fit(32, 4, 1));
    this.fits = settings.channels.map(settings.planar ? planarFits : columnFits);
    this.streaks = new Uint8Array((width >> 5) + 2); // for each planar run, how many rows it has been as predicted
    /** @type {Repeats | null} */
    this.repeats = settings.repeats ? new Repeats(this) : null;
  }

  /** @type {(frame: number, y: number) => number} a row's first pixel */
  rowStart(frame, y) {
    return frame * this.F + (y + 3) * this.R + 3;
  }

  /** @type {(from: number, to: number) => void} */
  copy(from, to) {
    const { levels, channels } = this;
    for (let c = 0; c < channels; c++) levels[to * channels + c] = levels[from * channels + c];
  }

  /**
   * @param {number} frame
   * @param {number} channel
   */
  plane(frame, channel) {
    const { channels, R, F } = this;
    const { top, tolerance } = this.settings.channels[channel];
    const number = frame * channels + channel;
    const [oneBefore, twoBefore] = [1, 2].map((k) => planeDistance(k, channel, channels, F) | 0);
    const taps = planeTaps(number, channels, R, F);
    return { number, channel, top, step: 2 * tolerance + 1, oneBefore, twoBefore, taps, fits: this.fits[channel] };
  }

  /** @param {number} frame */
  readFrame(frame) {
    const { R, width, height, repeats } = this;
    const planes = this.settings.channels.map((_, channel) => this.plane(frame, channel)).filter(({ top }) => top > 0);
    if (this.settings.planar) {
      for (const { channel } of planes) readPlanarPlane(this, frame, channel);
      return;
    }
    for (let y = 0; y < height; y++) {
      const start = this.rowStart(frame, y);
      const end = start + width;
      this.copy(start - R, start - 1);
      this.copy(start - R, start - 2);
      for (let first = start, n = 1; first < end; first += SPAN, n++) {
        const last = Math.min(first + SPAN, end);
        const copied = y > 0 && repeats?.copySpan(first, last, n);
        for (let p = first; p < last && !copied; p++) {
          this.readPixel(planes, p, y, p - start);
          for (let i = 1; i <= 2 && y === 0; i++) for (let j = 1; j <= 3; j++) this.copy(p, p - i * R + j);
        }
        if (y > 0) repeats?.noteSpan(first, last, n);
      }
      this.copy(end - 1, end);
      this.copy(end - 1, end + 1);
      for (let p = start; p < end && y === height - 1; p++) this.copy(p, p + R);
    }
  }

  /** @type {(planes: Plane[], p: number, y: number, x: number) => void} */
  readPixel(planes, p, y, x) {
    const { levels: s, misses: m, channels: west, repeats } = this;
    const north = this.R * west;
    if (repeats?.repeat(p)) return repeats.remember(p, false);
    let first = repeats ? repeats.first : 0;
    let hash = 0;
    let recalled = false;
    for (let n = 0; n < planes.length; n++) {
      const plane = planes[n];
      const { channel, top, step, taps } = plane;
      const at = p * west + channel;
      const fit = plane.fits[(x >> 7) & 31];
      const prediction = Math.min(Math.max(16 * s[at - west] + fit.predict(s, at, taps), 0), 16 * top) | 0;
      let slopes = 0;
      for (let i = 1; i <= 5; i++) slopes += Math.abs(tapValues[i]);
      const activity = Math.min(((4 * slopes) / step) | 0, MAX_MISS);
      const up = at - north;
      const close = 3 * (m[at - west] + m[up]) + 2 * (m[up - west] + m[up + west]);
      const beside = m[at - 2 * west] + m[up - 2 * west] + m[up + 2 * west];
      const nearby = (close + beside + m[up - north - west] + m[up - north] + m[up - north + west]) >> 4;
      const expected = repeats ? nearby + (activity >> 3) : nearby;
      const refused = first > 0 ? s[first * west + channel] : -1;

      let level = -1;
      if (repeats && channel > 0)
        level = Math.min(repeats.recall(hash, channel, (prediction + 8) >> 4, expected, refused), top);
      if (level >= 0) recalled = true;
      else level = readSample(this, plane, at, prediction, expected, activity, refused);
      if (channel > 0) repeats?.noteColour(hash, level);
      hash = mixHash(hash, level);
      if (level !== refused) first = 0;

      s[at] = level;
      m[at] = Math.min((Math.abs(16 * level - prediction) / step) | 0, MAX_MISS);
      if (fit.learnt < 512 || (x + y) % 2 === 0) {
        fit.learn(taps.length >> 1, level - s[at - west], (nearby + (m[at] >> 2) + 4) * step);
      }
    }
    repeats?.remember(p, recalled);
  }
}
