// Holes: the samples of a stack that hold no measurement.

/** @import { Bytes } from "../bytes.js" */
/** @import { Header } from "../container.js" */
/** @import { AnySamples } from "./types.js" */
import { splitChunks } from "../bytes.js";
import { originText, readContainer } from "../container.js";
import { damaged } from "../errors.js";
import { bytesOf, isBigInteger, rounderOf } from "./types.js";

/** The kinds of hole. The second is also the label of a masked sample in the `holes` section. */
export const NO_DATA = 1;
export const MASKED = 2;

/**
 * The files in a `holes` section: the labels and, in a scaled stack, the samples that are kept.
 * @param {Bytes} payload
 * @param {Header} header
 * @param {boolean} isScaled
 */
export function readHoleFiles(payload, header, isScaled) {
  const sides = /** @type {const} */ (["frames", "height", "width", "channels"]);
  const fits = (/** @type {Header} */ own) => sides.every((side) => [1, header[side]].includes(own[side]));
  return splitChunks(payload, isScaled ? 2 : 1).map((bytes, n) => readLayer(bytes, n ? header.type : "uint8", fits));
}

/**
 * An exact file that lies inside a section of another.
 * @param {Bytes} bytes
 * @param {string} type
 * @param {(header: Header) => boolean} fits whether its shape is right
 */
export function readLayer(bytes, type, fits) {
  const file = readContainer(bytes);
  const isPlain = Object.keys(file.sections).every((tag) => "XV".includes(tag));
  if (isPlain && file.header.frames && file.header.type === type && fits(file.header)) return file;
  throw damaged("its holes or its kept blocks do not fit its frames");
}

/**
 * Samples that are repeated along each axis on which their file has a side of 1.
 * @param {AnySamples} samples
 * @param {Header} own their file's header
 * @param {Header} whole the stack's
 * @param {AnySamples} repeated is filled
 */
export function repeatToFill(samples, own, { height, width, channels }, repeated) {
  const [from, to, size] = [bytesOf(samples), bytesOf(repeated), samples.BYTES_PER_ELEMENT];
  for (let row = 0, at = 0; at < to.length; row++) {
    const ownRow = (Math.floor(row / height) % own.frames) * own.height + (row % own.height);
    for (let x = 0; x < width; x++) {
      const pixel = (ownRow * own.width + (own.width > 1 ? x : 0)) * own.channels;
      for (let channel = 0; channel < channels; channel++) {
        const start = (pixel + (own.channels > 1 ? channel : 0)) * size;
        for (let byte = 0; byte < size; byte++) to[at++] = from[start + byte];
      }
    }
  }
  return repeated;
}

/** @type {(kept: AnySamples, labels: AnySamples, samples: AnySamples) => void} */
export function putBack(kept, labels, samples) {
  for (let at = 0; at < samples.length; at++) if (labels[at]) samples[at] = kept[at];
}

/**
 * The origin's no-data values, as samples of this type have them.
 * @param {Bytes | undefined} origin its section
 * @param {string} type
 * @returns {Promise<Set<number | bigint>>}
 */
export async function readNoData(origin, type) {
  const text = origin ? await originText(origin) : "{}";
  // JSON.parse rounds to 53 bits, so long integers are first put in quotes.
  const quoted = isBigInteger(type) ? text.replace(/\x22(?:\\.|[^\\\x22])*\x22|-?\d[\d.e+-]*/gi, quoteIfLong) : text;
  const stated = JSON.parse(quoted).no_data;
  const values = Array.isArray(stated) && type !== "bool" ? stated : [];
  if (isBigInteger(type)) return new Set(values.filter((value) => /^-?\d+$/.test(value)).map(BigInt));
  return new Set(values.filter(Number.isFinite).map(type.startsWith("float") ? rounderOf(type) : Number));
}

/** @param {string} token */
const quoteIfLong = (token) => (/^-?\d{16,}$/.test(token) ? JSON.stringify(token) : token);

/**
 * For each sample 0, or its kind of hole. If there is no hole, nothing.
 * @param {AnySamples} samples
 * @param {AnySamples | undefined} labels
 * @param {Set<number | bigint>} noData
 */
export function findHoles(samples, labels, noData) {
  const isFloat = samples instanceof Float32Array || samples instanceof Float64Array;
  if (!isFloat && !labels && !noData.size) return undefined;
  const holes = new Uint8Array(samples.length);
  for (let at = 0; at < samples.length; at++) {
    if (labels?.[at] === MASKED) holes[at] = MASKED;
    else if ((isFloat && !Number.isFinite(samples[at])) || noData.has(samples[at])) holes[at] = NO_DATA;
  }
  return holes.includes(NO_DATA) || holes.includes(MASKED) ? holes : undefined;
}
