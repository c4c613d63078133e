// The types that a stack's samples may have.

/** @import { Bytes } from "../bytes.js" */
/** @import { Samples } from "../container.js" */
import { halfFloat } from "../bytes.js";

/**
 * @typedef {Samples | Int8Array | Uint32Array | Int32Array | Float64Array | BigUint64Array | BigInt64Array} AnySamples
 * @typedef {{ new (length: number): AnySamples, new (buffer: ArrayBuffer): AnySamples }} SampleArray
 */

/**
 * Each type's array, and the range that a `scaling` section may give it.
 * @type {Record<string, [SampleArray, number, number]>}
 */
export const SAMPLE_TYPES = {
  bool: [Uint8Array, 0, 1],
  uint8: [Uint8Array, 0, 2 ** 8 - 1],
  uint16: [Uint16Array, 0, 2 ** 16 - 1],
  uint32: [Uint32Array, 0, 2 ** 32 - 1],
  uint64: [BigUint64Array, 0, 2 ** 53],
  int8: [Int8Array, -(2 ** 7), 2 ** 7 - 1],
  int16: [Int16Array, -(2 ** 15), 2 ** 15 - 1],
  int32: [Int32Array, -(2 ** 31), 2 ** 31 - 1],
  int64: [BigInt64Array, -(2 ** 53), 2 ** 53],
  float16: [Float32Array, -65504, 65504], // not every browser has a Float16Array
  float32: [Float32Array, -3.4028234663852886e38, 3.4028234663852886e38],
  float64: [Float64Array, -Number.MAX_VALUE, Number.MAX_VALUE],
};

/** @type {(type: string, length: number) => AnySamples} */
export const newSamples = (type, length) => new SAMPLE_TYPES[type][0](length);

/** @param {string} type */
export const isBigInteger = (type) => type.endsWith("int64");

/**
 * Copy samples between arrays of one type. Their bytes are copied, so a NaN keeps its bits.
 * @type {(from: AnySamples, to: AnySamples, at: number) => void}
 */
export const copySamples = (from, to, at) => bytesOf(to).set(bytesOf(from), at * to.BYTES_PER_ELEMENT);

/** @param {AnySamples} samples */
export const bytesOf = (samples) => new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength);

/** @type {(bits: Bytes, type: string) => AnySamples} the samples that have these bits */
export function samplesOfBits(bits, type) {
  if (type === "float16") return Float32Array.from(new Uint16Array(bits.buffer), halfFloat);
  return type === "bool" ? bits.map((byte) => Number(byte > 0)) : new SAMPLE_TYPES[type][0](bits.buffer);
}

/** @param {number} value */
export function roundToEven(value) {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded;
}

/** @param {number} value */
function roundToHalfFloat(value) {
  const spacing = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -14) - 10);
  return roundToEven(value / spacing) * spacing;
}

/** @type {(type: string) => (value: number) => number} what gives the nearest value of a type */
export const rounderOf = (type) =>
  ({ float16: roundToHalfFloat, float32: Math.fround, float64: Number })[type] ?? roundToEven;
