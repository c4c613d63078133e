// The small network that gives the probability of every decision in a tile's stream, and learns as it goes.

/** @import { RangeDecoder } from "../range-decoder.js" */
import { streamOf } from "../bytes.js";

/** @type {Record<string, [unit: number, row: number, base64: string]>} builder.py fills it from network.npz */
const PACKED_TABLES = {};

const HIDDEN = 16;
const PAIRS = HIDDEN / 2;
const SLOT = 32 * PAIRS;
const CLASS_START = new Int32Array(31).map((_, c) => [0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48][c] ?? 2 ** (c - 7));
const GRADE_START = [
  1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 54, 64, 80, 100, 128, 160, 200, 256, 360, 512, 720,
  1024, 2047,
];
const GRADES = new Uint8Array(2048).map((_, value) => GRADE_START.findLastIndex((start) => start <= value) + 1);

// Each entry is a + 65536 b for two neighbouring embeddings a and b, so that one addition adds both.
const embeddingPairs = new Int32Array(9 * 12 * SLOT);
const firstOutputs = new Int32Array(9 * 64 * HIDDEN);
const logistic = new Int32Array(2303);

// A tile is read without a pause, so all tiles can share this state. Fixed arrays are also the quickest to index.
const outputWeights = new Int32Array(firstOutputs.length);
const hidden = new Int32Array(HIDDEN);
let currentKind = 0;

/** @type {Promise<void> | undefined} */
let networkLoading;

/** Await this before reading a tile. */
export function loadNetwork() {
  networkLoading ??= Promise.all(["embeddings", "outputs", "logistic"].map(unpackTable)).then(
    ([embeddings, outputs, chances]) => {
      for (let i = 0; i < embeddingPairs.length; i++)
        embeddingPairs[i] = embeddings[2 * i] + (embeddings[2 * i + 1] << 16);
      firstOutputs.set(outputs);
      logistic.set(chances);
    },
  );
  return networkLoading;
}

/** @param {string} name */
async function unpackTable(name) {
  const [unit, row, base64] = PACKED_TABLES[name];
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = streamOf(bytes).pipeThrough(new DecompressionStream("deflate"));
  const halves = new Uint8Array(await new Response(stream).arrayBuffer());
  const values = new Int32Array(halves.length / 2);
  for (let i = 0; i < values.length; i++) {
    const folded = halves[i] | (halves[values.length + i] << 8);
    values[i] = unit * ((folded >> 1) ^ -(folded & 1)) + (i < row ? 0 : values[i - row]);
  }
  return values;
}

/** Forget what was learnt, as each tile does. */
export function resetNetwork() {
  outputWeights.set(firstOutputs);
}

/** Set the hidden layer. The slots that a kind does not use hold zeros, so their features may be left out. */
// biome-ignore format: twelve slots, in rows
export function features(
  kind = 0, a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0, i = 0, j = 0, k = 0, l = 0,
) {
  const table = embeddingPairs;
  const first = 12 * SLOT * kind;
  currentKind = kind;
  a = rowAt(first, 0, a); b = rowAt(first, 1, b); c = rowAt(first, 2, c); d = rowAt(first, 3, d);
  e = rowAt(first, 4, e); f = rowAt(first, 5, f); g = rowAt(first, 6, g); h = rowAt(first, 7, h);
  i = rowAt(first, 8, i); j = rowAt(first, 9, j); k = rowAt(first, 10, k); l = rowAt(first, 11, l);
  for (let n = 0; n < PAIRS; n++) {
    const pair =
      (table[a + n] + table[b + n] + table[c + n] + table[d + n] + table[e + n] + table[f + n] +
        table[g + n] + table[h + n] + table[i + n] + table[j + n] + table[k + n] + table[l + n]) | 0;
    hidden[2 * n] = rectified((pair << 16) >> 16);
    hidden[2 * n + 1] = rectified((pair + 32768) >> 16);
  }
}

/** @type {(first: number, slot: number, feature: number) => number} */
const rowAt = (first, slot, feature) => first + slot * SLOT + (feature & 31) * PAIRS;

/**
 * Clips to 0..2047. A mask handles negative values, since a branch would often be mispredicted.
 * @param {number} value
 */
const rectified = (value) => Math.min(value & ~(value >> 31), 2047);

/** @type {(stream: RangeDecoder, output: number) => number} */
export function decide(stream, output) {
  const first = (64 * currentKind + output) * HIDDEN;
  let sum = 0;
  for (let n = 0; n < HIDDEN; n++) sum = (sum + Math.imul(outputWeights[first + n] >> 10, hidden[n])) | 0;
  const chance = logistic[Math.min(Math.max(sum >> 11, -1151), 1151) + 1151];
  const result = stream.bit(chance);
  const miss = (result << 16) - chance;
  for (let n = 0; n < HIDDEN; n++) outputWeights[first + n] += (Math.imul(hidden[n], miss) + 2048) >> 12;
  return result;
}

/** @type {(stream: RangeDecoder, group: number) => number} */
export function readNumber(stream, group) {
  let c = 0;
  while (c < 30 && decide(stream, 32 * group + c)) c++;
  if (c < 6) return c;
  return (CLASS_START[c] + stream.raw(c === 30 ? 28 : 31 - Math.clz32(CLASS_START[c + 1] - CLASS_START[c]))) | 0;
}

/** @type {(stream: RangeDecoder, group: number) => number} */
export function readSigned(stream, group) {
  const magnitude = readNumber(stream, group);
  return magnitude > 0 && decide(stream, 32 * group + 31) ? -magnitude : magnitude;
}

/** @param {number} value */
export const grade = (value) => GRADES[Math.min(value, 2047)];

/** @param {number} value */
export function signedGrade(value) {
  const size = Math.min((grade(Math.abs(value)) + 1) >> 1, 15);
  return value < 0 ? 16 - size : 16 + size;
}
