// Bits from a stream, and integers from those bits.

/** @import { Bytes } from "./bytes.js" */
import { damaged } from "./errors.js";

const [LOW, HIGH, WINDOW] = [0, 1, 2];

export class RangeDecoder {
  /** @param {Bytes} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.shifts = 0;
    // In a typed array, since an object's fields are slow to hold numbers of 32 bits.
    this.registers = Uint32Array.of(0, 0xffffffff, (bytes[0] << 24) | (bytes[1] << 16) | (bytes[2] << 8) | bytes[3]);
  }

  /** @param {number} chance of a 1, in 65536ths */
  bit(chance) {
    const { registers } = this;
    const range = registers[HIGH] - registers[LOW];
    const share = Math.imul(range >>> 16, chance) + (Math.imul(range & 0xffff, chance) >>> 16);
    const middle = (registers[LOW] + share) >>> 0;
    const result = registers[WINDOW] <= middle ? 1 : 0;
    if (result) registers[HIGH] = middle;
    else registers[LOW] = middle + 1;
    while ((registers[LOW] ^ registers[HIGH]) >>> 24 === 0) this.shift();
    return result;
  }

  shift() {
    const { bytes, registers } = this;
    if (++this.shifts >= bytes.length) throw damaged("a stream is too short");
    const next = this.shifts + 3;
    registers[LOW] <<= 8;
    registers[HIGH] = (registers[HIGH] << 8) | 255;
    registers[WINDOW] = (registers[WINDOW] << 8) | (next < bytes.length ? bytes[next] : 0);
  }

  /** @param {number} count */
  raw(count) {
    let value = 0;
    for (let i = 0; i < count; i++) value = 2 * value + this.bit(32768);
    return value;
  }

  finish() {
    if (this.shifts !== this.bytes.length - 1) throw damaged("a stream has the wrong length");
  }
}

/** @type {(value: number, low: number, high: number) => number} */
export const clip = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} value up to 2⁵³ */
export const bitLength = (value) => (value < 2 ** 32 ? 32 - Math.clz32(value) : 64 - Math.clz32(value / 2 ** 32));

const POWERS_OF_TWO = Float64Array.from({ length: 64 }, (_, power) => 2 ** power);
const UNARY_LIMIT = 14;

/** Adaptive integers. They reach 2⁴⁴, past JavaScript's shifts, so this multiplies and divides. */
export class IntegerDecoder {
  /** @param {Bytes} bytes */
  constructor(bytes) {
    this.stream = new RangeDecoder(bytes);
    this.chances = new Int32Array(24 * UNARY_LIMIT).fill(2 ** 23);
    this.seen = new Uint8Array(24 * UNARY_LIMIT);
  }

  /** @param {number} entry */
  learning(entry) {
    const { chances, seen } = this;
    const result = this.stream.bit(clip(chances[entry] >> 8, 16, 65520));
    chances[entry] += Math.floor(((result << 24) - chances[entry]) / (seen[entry] + 2));
    if (seen[entry] < 250) seen[entry]++;
    return result;
  }

  /** @param {number} guess 16 times the expected magnitude */
  integer(guess) {
    const { stream } = this;
    const shift = Math.max(bitLength(guess) - 6, 0);
    let context = guess < 4 ? guess | 0 : 4 + (guess >> 2);
    if (shift > 0) context = 20 + ((guess / POWERS_OF_TWO[shift + 3]) & 3);
    let top = 0;
    while (top < UNARY_LIMIT && this.learning(UNARY_LIMIT * context + top)) top++;
    if (top === UNARY_LIMIT) {
      let bits = 0;
      while (bits + shift < 44 && stream.raw(1)) bits++;
      top += POWERS_OF_TWO[bits] + stream.raw(bits) - 1;
    }
    const magnitude = Math.min(top * POWERS_OF_TWO[shift] + stream.raw(shift), 2 ** 44 - 1);
    return magnitude > 0 && stream.raw(1) ? -magnitude : magnitude;
  }
}

/**
 * @param {Bytes} bytes
 * @param {number} count
 */
export function integerList(bytes, count) {
  const decoder = new IntegerDecoder(bytes);
  const values = new Float64Array(count);
  for (let i = 0, guess = 16; i < count; i++) {
    values[i] = decoder.integer(guess);
    guess = Math.floor((3 * guess + 16 * Math.abs(values[i])) / 4);
  }
  decoder.stream.finish();
  return values;
}
