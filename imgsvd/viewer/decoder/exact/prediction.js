// Predicting a sample from its taps, with weights that are fitted to the samples so far.

const MAX_TAPS = 32;

/**
 * How far the same place in the plane `k` before is, among interleaved samples.
 * @type {(k: number, channel: number, channels: number, frame: number) => number}
 */
export function planeDistance(k, channel, channels, frame) {
  const framesBack = Math.ceil((k - channel) / channels);
  return -k - framesBack * (frame - 1) * channels;
}

/**
 * The two distances of each tap, for the plane of a number. In a planar first row, a tap that reaches up is 0.
 * @type {(plane: number, channels: number, R: number, F: number, isFirstRow?: boolean) => Int32Array}
 */
export function planeTaps(plane, channels, R, F, isFirstRow = false) {
  const near = [0, -1, 0, -R, -R - 1, -R, -R + 1, -R, -2, -1];
  // biome-ignore format: pairs
  const own = [
    -R, -1,  -R - 1, -R,  -R + 1, -R,  -2, -1,  -2 * R, -R,
    -2 * R + 1, -R + 1,  -R - 2, -R - 1,  -R + 2, -R + 1,  -2 * R - 1, -R - 1,
  ];
  const far = [4, 5, 6, 7, 8, 9].map((k) => [0, k % 2 ? -R : -1]);
  const rows = [own, near, near.slice(0, 8), near.slice(0, 4), ...far].slice(0, plane + 1);
  return Int32Array.from(
    rows.flatMap((row, k) =>
      [...row, ...(k === channels ? [1, 0, R, 0] : [])].map((distance, n, all) =>
        isFirstRow && Math.min(distance, all[n ^ 1]) < -2
          ? 0
          : distance * channels + planeDistance(k, plane % channels, channels, F),
      ),
    ),
  );
}

/** The latest sample's taps, from 1. Entry 0 is what they should have predicted. */
export const tapValues = new Int32Array(MAX_TAPS);

export class Fit {
  weights = new Float64Array(MAX_TAPS).fill(8192, 1, 2);
  moments = new Int32Array(MAX_TAPS * MAX_TAPS);
  learnt = 0;

  /**
   * @param {number} batchSize samples between two refits
   * @param {number} fading at each, the moments lose 2^-fading of themselves
   * @param {number} sweeps
   */
  constructor(batchSize, fading, sweeps) {
    this.batchSize = batchSize;
    this.fading = fading;
    this.sweeps = sweeps;
    this.batch = new Int32Array(MAX_TAPS * batchSize);
  }

  /**
   * In sixteenths of a level, and relative to the sample on the left.
   * @type {(levels: Int32Array, at: number, taps: Int32Array) => number}
   */
  predict(levels, at, taps) {
    const { weights } = this;
    let total = 512;
    for (let i = 1, n = 0; n < taps.length; i++, n += 2) {
      const value = (levels[at + taps[n]] - levels[at + taps[n + 1]]) | 0;
      tapValues[i] = value;
      total += weights[i] * value;
    }
    return Math.floor(total / 1024);
  }

  /**
   * Learn from the latest sample, unless its taps are all 0.
   * @type {(count: number, change: number, noise: number) => void}
   */
  learn(count, change, noise) {
    let any = 0;
    for (let i = 1; i <= count; i++) any |= tapValues[i];
    if (any) this.add(count, change, noise);
  }

  /** @type {(count: number, change: number, noise: number) => void} */
  add(count, change, noise) {
    const { batch, batchSize } = this;
    tapValues[0] = change;
    let largest = 0;
    for (let i = 0; i <= count; i++) largest = Math.max(largest, Math.abs(tapValues[i]));
    const gain = (2 ** 24 / Math.max(noise, largest)) | 0;
    const place = this.learnt++ % batchSize;
    for (let i = 0; i <= count; i++) batch[i * batchSize + place] = (Math.imul(tapValues[i], gain) + 8192) >> 14;
    if (place === batchSize - 1) this.refit(count);
  }

  /**
   * Add the batch to the moments, and move the weights.
   * @param {number} count
   */
  refit(count) {
    const { batch, batchSize, moments } = this;
    for (let i = 1; i <= count; i++) {
      for (let j = 0; j <= i; j++) {
        let sum = moments[i * MAX_TAPS + j] - (moments[i * MAX_TAPS + j] >> this.fading);
        for (let n = 0; n < batchSize; n++)
          sum = (sum + Math.imul(batch[i * batchSize + n], batch[j * batchSize + n])) | 0;
        moments[i * MAX_TAPS + j] = moments[j * MAX_TAPS + i] = sum;
      }
    }
    for (let n = 0; n < this.sweeps; n++) this.sweep(count);
  }

  /**
   * One Gauss-Seidel sweep.
   * @param {number} count
   */
  sweep(count) {
    const { moments, weights } = this;
    for (let i = 1; i <= count; i++) {
      let shortfall = moments[i * MAX_TAPS] * 2 ** 14;
      for (let j = 1; j <= count; j++) shortfall -= moments[i * MAX_TAPS + j] * weights[j];
      const d = moments[i * MAX_TAPS + i] + 64;
      weights[i] = Math.min(Math.max(weights[i] + Math.floor((shortfall + (d >> 1)) / d), -65535), 65535);
    }
  }
}
