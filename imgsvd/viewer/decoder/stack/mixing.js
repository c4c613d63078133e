// The mixing section: how a stack's frames are grouped, and how much of each component a frame has.

/** @import { Bytes } from "../bytes.js" */
/** @import { Header } from "../container.js" */
import { Reader, splitChunks } from "../bytes.js";
import { cosineMatrix, inverseCosineTransform, runningSum } from "../cosine.js";
import { damaged } from "../errors.js";
import { readRestoration } from "../patch/settings.js";
import { IntegerDecoder, integerList } from "../range-decoder.js";
import { SAMPLE_TYPES } from "./types.js";

/**
 * @typedef {ReturnType<typeof readMixing>} Mixing
 * @typedef {Mixing["groups"][number]} Group
 */

const [DELTAS, COSINES] = [1, 2];

/** @param {boolean[]} conditions */
function checkMixing(...conditions) {
  if (conditions.includes(false)) throw damaged("its mixing is out of range");
}

/**
 * The fields and the sizes, which are quick to read.
 * @param {Header} header
 * @param {Bytes} payload
 */
function readOutline({ frames, channels }, payload) {
  const reader = new Reader(payload);
  const [lowest, highest, octaves, step] = [0, 1, 2, 3].map(() => reader.float(4));
  const [lapped, filterCount] = reader.take(2);
  const groupCount = reader.unsigned(4);
  checkMixing(Math.abs(octaves) <= 200, step >= 1 / 16, step <= 16, lapped <= 1, groupCount >= 1, groupCount <= frames);

  const [sizeList, details, entries, ...filters] = splitChunks(reader.rest(), 3 + filterCount);
  const numbers = integerList(sizeList, 2 * groupCount);
  const sizes = [];
  let start = 0;
  let values = 0;
  for (let g = 0; g < groupCount; g++) {
    const [length, count] = [numbers[g], numbers[groupCount + g]];
    checkMixing(length >= 1, count >= 1, count <= length * channels);
    sizes.push({ start, length, count });
    start += length;
    values += (count + 1) * length * channels;
  }
  checkMixing(start === frames, values <= 2 ** 25);
  return { fields: { lowest, highest, unit: 2 ** octaves, step, lapped }, sizes, details, entries, filters };
}

/** @type {(header: Header, payload: Bytes) => number} */
export const mostComponents = (header, payload) =>
  readOutline(header, payload).sizes.reduce((most, { count }) => Math.max(most, count), 0);

/** @param {{ header: Header, payload: Bytes }} input */
export function readMixing({ header, payload }) {
  const { fields, sizes, details, entries, filters } = readOutline(header, payload);
  const [, least, most] = SAMPLE_TYPES[header.type];
  checkMixing(least <= fields.lowest, fields.lowest <= fields.highest, fields.highest <= most);
  const components = sizes.reduce((sum, { count }) => sum + count, 0);
  const vectors = components + sizes.length;
  const runs = integerList(details, 4 * vectors + 2 * components - sizes.length);
  const [precisions, forms, firsts, trailings] = [0, 1, 2, 3].map((run) =>
    runs.subarray(run * vectors, (run + 1) * vectors),
  );
  const guideGaps = runs.subarray(4 * vectors, -components);
  const filterNumbers = runs.subarray(-components);
  runningSum(precisions);
  runningSum(filterNumbers);
  checkMixing(precisions.every((precision) => precision >= 0 && precision <= 60));
  checkMixing(filterNumbers.every((number) => number >= 0 && number <= filters.length));

  const decoder = new IntegerDecoder(entries);
  let before = 0; // components in earlier groups
  const groups = sizes.map(({ start, length, count }, g) => {
    const guides = Array.from({ length: count }, (_, k) => (k ? k - 1 - guideGaps[before - g + k - 1] : 0));
    checkMixing(guides.every((guide, k) => k === 0 || (guide >= 0 && guide < k)));
    const own = [precisions, forms, firsts, trailings].map((run) => run.subarray(before + g, before + g + count + 1));
    const vectors = readVectors(decoder, length, header.channels, own);
    const filterOf = [...filterNumbers.subarray(before, before + count)];
    before += count;
    return { start, length, count, guides, filterOf, vectors };
  });
  decoder.stream.finish();
  // Filter 0 is none.
  return { ...fields, groups, filters: [new Uint8Array(), ...filters].map((filter) => readRestoration(filter, 1)) };
}

/**
 * A group's real vectors, one after another.
 * @type {(decoder: IntegerDecoder, frames: number, channels: number, details: Float64Array[]) => Float64Array}
 */
function readVectors(decoder, frames, channels, [precisions, forms, firsts, trailings]) {
  const rows = frames * channels;
  const vectors = new Float64Array(forms.length * rows);
  const mix = cosineMatrix(channels);
  const earlier = new Float64Array(rows); // 16 |v[n − 1]|
  let fromCosines;
  for (const [n, form] of forms.entries()) {
    const [first, end] = [firsts[n], frames - trailings[n]];
    checkMixing(form >= 0, form <= (frames > 1024 ? DELTAS : COSINES), first >= 0, first <= end, end <= frames);
    for (let c = 0; c < channels; c++) {
      const hints = earlier.subarray(c * frames, (c + 1) * frames);
      const values = new Float64Array(frames);
      for (let f = first, recent = n > 1 ? hints[first] : 16; f < end; f++) {
        values[f] = decoder.integer(n > 1 ? Math.floor((3 * recent + hints[f]) / 4) : recent);
        recent += Math.floor((16 * Math.abs(values[f]) - recent) / (f === first ? 2 : 4));
      }
      hints.set(values.map((value) => 16 * Math.abs(value)));
      if (form === DELTAS) runningSum(values);
      if (form === COSINES) {
        fromCosines ??= inverseCosineTransform(frames);
        fromCosines(values);
      }
      for (let j = 0; j < channels; j++) {
        const weight = 2 ** (-precisions[n] / 2) * mix[c * channels + j];
        for (let f = 0; f < frames; f++) vectors[n * rows + f * channels + j] += weight * values[f];
      }
    }
  }
  return vectors;
}
