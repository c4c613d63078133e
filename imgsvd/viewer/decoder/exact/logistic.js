// Bits whose chance comes from the sum of a few learnt weights.

/** @import { Bytes } from "../bytes.js" */
import { clip, RangeDecoder } from "../range-decoder.js";

const PROBABILITIES = new Int32Array(1024).map((_, i) =>
  clip(Math.round(65536 / (1 + 2 ** ((511.5 - i) / 32))), 1, 65535),
);

export class LogisticDecoder {
  /**
   * @param {Bytes} bytes
   * @param {number} size how many entries all the tables have together
   * @param {boolean} isQuick whether it learns quickly
   */
  constructor(bytes, size, isQuick) {
    this.stream = new RangeDecoder(bytes);
    this.weights = new Int32Array(size);
    this.surprises = new Int32Array(size);
    this.rates = new Int32Array(256).map((_, n) => (isQuick ? 14000 / (n + 8) + 20 : 4000 / (n + 6) + 10));
    this.entries = new Int32Array(6);
  }

  /**
   * Read a bit with the first `count` of `entries`, each moved on by `offset`.
   * @param {number} count
   * @param {number} offset
   */
  bit(count, offset) {
    const { weights, surprises, entries } = this;
    let sum = 0;
    for (let n = 0; n < count; n++) sum += weights[entries[n] + offset];
    const probability = PROBABILITIES[clip(Math.floor(sum / 2048) + 512, 0, 1023)];
    const result = this.stream.bit(probability);
    const error = (result << 16) - probability;
    const surprise = surprises[entries[0] + offset];
    surprises[entries[0] + offset] = Math.min(surprise + Math.abs(error), 255 << 16);
    const change = (Math.imul(error, this.rates[surprise >> 16]) + 2048) >> 12;
    for (let n = 0; n < count; n++) weights[entries[n] + offset] += change;
    return result;
  }
}
