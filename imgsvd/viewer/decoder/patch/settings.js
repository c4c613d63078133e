// What all the tiles of a picture share: the settings, the bases and the restoration filter's weights.

/** @import { Bytes } from "../bytes.js" */
import { Reader, splitChunks } from "../bytes.js";
import { cosineMatrix } from "../cosine.js";
import { damaged } from "../errors.js";
import { integerList } from "../range-decoder.js";

/** @typedef {ReturnType<typeof readSettings>} Settings */

export const PATCH_SIDES = [8, 16, 32, 64];

/**
 * @param {Bytes} payload
 * @param {number} planes
 */
export function readSettings(payload, planes) {
  const reader = new Reader(payload);
  const step = reader.float(4);
  const [lapped, adaptive, meanRatio] = reader.take(3);
  const tilts = [...reader.take(planes)];
  const colours = new Float64Array(planes * planes).map(() => reader.float(2));
  reader.finish();
  const inRange = step >= 2 ** -7 && step <= 2 ** 22 && colours.every((value) => Math.abs(value) <= 64);
  if (!inRange || lapped > 1 || adaptive > 1) throw damaged("its settings are out of range");
  return { planes, step, lapped, adaptive, meanRatio, tilts, colours };
}

/**
 * Down(n) and then Across(n), for each side n.
 * @param {Bytes} [payload]
 */
export function readBases(payload) {
  const sides = PATCH_SIDES.flatMap((n) => [n, n]);
  const bases = sides.map((n) => cosineMatrix(n).slice());
  if (payload) {
    const [precisionList, slopeList] = splitChunks(payload, 2);
    const rows = sides.flatMap((n, basis) => Array.from({ length: n - 2 }, (_, i) => ({ basis, n, row: i + 1 })));
    const precisions = integerList(precisionList, rows.length);
    if (precisions.some((precision) => precision < 0 || precision > 24)) throw damaged("its bases are out of range");
    const counts = rows.map(({ n, row }, i) => (precisions[i] > 0 ? n - 1 - row : 0));
    const total = counts.reduce((sum, count) => sum + count);
    const slopes = integerList(slopeList, total);
    for (let i = 0, at = 0; i < rows.length; at += counts[i++]) {
      if (!counts[i]) continue;
      const unit = 2 ** (-precisions[i] / 2);
      const normal = Float64Array.of(1, ...slopes.subarray(at, at + counts[i]).map((slope) => slope * unit));
      reflect(bases[rows[i].basis].subarray(rows[i].row * rows[i].n), normal, rows[i].n);
    }
  }
  return bases.map((basis) => new Float32Array(basis));
}

/**
 * A Householder reflection of a matrix with n columns, after which its first row is negated.
 * @type {(matrix: Float64Array, normal: Float64Array, n: number) => void}
 */
function reflect(matrix, normal, n) {
  const scale = 2 / normal.reduce((sum, value) => sum + value * value, 0);
  for (let column = 0; column < n; column++) {
    let along = 0;
    for (let i = 0; i < normal.length; i++) along += normal[i] * matrix[i * n + column];
    for (let i = 0; i < normal.length; i++) matrix[i * n + column] -= scale * along * normal[i];
    matrix[column] *= -1;
  }
}

/**
 * The weights, by plane, term and gate. There are none if the picture is not filtered.
 * @param {Bytes} payload
 * @param {number} planes
 */
export function readRestoration(payload, planes) {
  const weights = new Float64Array(payload.length ? 108 * planes : 0);
  if (weights.length === 0) return weights;
  const values = integerList(payload, 109 * planes);
  for (let plane = 0; plane < planes; plane++) {
    const [precision, ...integers] = values.subarray(109 * plane, 109 * (plane + 1));
    if (precision < 0 || precision > 24 || integers.some((integer) => Math.abs(integer) > 32767)) {
      throw damaged("its restoration filter is out of range");
    }
    for (const [n, integer] of integers.entries()) weights[108 * plane + n] = integer * 2 ** (-precision / 2);
  }
  return weights;
}
