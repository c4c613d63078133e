// The levels of one plane of a patch. The names are those of docs/format.md.

/** @import { RangeDecoder } from "../range-decoder.js" */
/** @import { Patch } from "./syntax.js" */
import { decide, features, grade, readNumber, signedGrade } from "./network.js";

const MAGNITUDE = 5;
const MORE = 7;

/** The current patch's levels in scan order, for each plane. */
export const patchLevels = [0, 1, 2].map(() => new Float64Array(64 * 64));

// S(p, i, j), with zeros round each plane so that no neighbour needs a check.
const SIZES_ROW = 68;
const SIZES_PLANE = 68 * SIZES_ROW;
const levelSizes = new Uint8Array(3 * SIZES_PLANE);
const bandTotals = new Int32Array(64);
const spectrumGrades = new Uint8Array(3 * 64 * (64 * 64 + 1)); // by a patch's index, plane and band

/** @type {(p: number, i: number, j: number) => number} */
const sizeAt = (p, i, j) => p * SIZES_PLANE + (i + 2) * SIZES_ROW + j + 2;

/** @type {(patch: Patch, p: number) => number} */
const spectrumAt = (patch, p) => 64 * (3 * patch.index + p);

/** @type {(patch: Patch, p: number) => void} */
function clearSizes(patch, p) {
  levelSizes.fill(0, sizeAt(p, 0, 0), sizeAt(p, (8 << (patch.shape >> 2)) + 1, 0));
}

/**
 * Use levels that were read before as plane p of the current patch.
 * @type {(patch: Patch, p: number, levels: Float64Array) => void}
 */
export function assumeLevels(patch, p, levels) {
  const { rows, columns } = scanOf(patch.shape);
  clearSizes(patch, p);
  for (let n = 0; n < levels.length; n++)
    levelSizes[sizeAt(p, rows[n], columns[n])] = Math.min(Math.abs(levels[n]), 255);
  patch.counts[p] = levels.length;
}

/** @type {(stream: RangeDecoder, patch: Patch, A: Patch, L: Patch, p: number, coded: number) => void} */
export function readLevels(stream, patch, A, L, p, coded) {
  const at = spectrumAt(patch, p);
  const area = (patch.shape >> 2) + (patch.shape & 3);
  clearSizes(patch, p);
  bandTotals.fill(0);
  if (coded) readScan(stream, patch, A, L, p);
  for (let band = 0; band < 64; band++) spectrumGrades[at + band] = grade((8 * bandTotals[band]) >> area);
}

/** @param {number} at */
const colocated = (at) =>
  2 * levelSizes[at] +
  levelSizes[at - SIZES_ROW] +
  levelSizes[at + SIZES_ROW] +
  levelSizes[at - 1] +
  levelSizes[at + 1];

/** @type {(stream: RangeDecoder, patch: Patch, A: Patch, L: Patch, p: number) => void} */
function readScan(stream, patch, A, L, p) {
  const { rows, columns, diagonals, bands } = scanOf(patch.shape);
  const { lastDiagonal } = patch;
  const s = levelSizes,
    levels = patchLevels[p];
  const chroma = Math.min(p, 1);
  const shape = p === 2 ? patch.shape + 16 : patch.shape;
  const spectrumAbove = spectrumAt(A, p),
    spectrumLeft = spectrumAt(L, p);
  let state = 0,
    total = 0,
    recent = 0,
    onDiagonal = 0,
    onPrevious = 0,
    empty = 0,
    n = 0;
  while (n < rows.length) {
    const i = rows[n],
      j = columns[n],
      diagonal = diagonals[n],
      band = bands[n];
    const inLuma = sizeAt(0, i, j);
    const at = p * SIZES_PLANE + inLuma,
      up = at - SIZES_ROW,
      twoUp = up - SIZES_ROW,
      down = at + SIZES_ROW;
    features(
      MAGNITUDE + chroma,
      5 * Math.min(i, 4) + Math.min(j, 4),
      diagonal >> 2,
      shape,
      Math.min(empty, 7) + (onDiagonal > 0 ? 8 : 0) + (total > 0 ? 16 : 0),
      grade(2 * s[up] + 2 * s[at - 1] + s[up - 1] + s[up + 1] + s[down - 1]),
      grade(s[twoUp] + s[at - 2]),
      grade(s[twoUp - 1] + s[up - 2] + s[twoUp + 1] + s[down - 2]),
      grade(recent >> 4),
      spectrumGrades[spectrumAbove + band],
      spectrumGrades[spectrumLeft + band],
      p > 0 ? grade(colocated(inLuma)) : 0,
      p === 2 ? grade(colocated(inLuma + SIZES_PLANE)) : 0,
    );
    const odd = state & 1;
    const index = readNumber(stream, odd);
    const magnitude = Math.max(2 * index - odd, 0);
    levels[n++] = index > 0 && stream.bit(32768) ? -magnitude : magnitude;
    state = (state >> 1) ^ (5 * odd) ^ (2 * (index & 1));
    const size = Math.min(magnitude, 255);
    s[at] = size;
    bandTotals[band] += size;
    total += size;
    onDiagonal += size;
    recent += 16 * size - ((recent + 15) >> 4);
    if (n === rows.length || diagonals[n] === diagonal) continue;

    if (onDiagonal > 0) {
      features(
        MORE + chroma,
        shape,
        diagonal >> 2,
        grade(onDiagonal),
        grade(onPrevious),
        state + 8 * Math.min(empty, 3),
        grade(total),
        grade(recent >> 4),
        signedGrade(A.lastDiagonal[p] - diagonal),
        signedGrade(L.lastDiagonal[p] - diagonal),
        p > 0 ? signedGrade(lastDiagonal[0] - diagonal) : 0,
        p === 2 ? signedGrade(lastDiagonal[1] - diagonal) : 0,
        p > 0 ? patch.activity[0] : 0,
      );
      if (!decide(stream, 0)) break;
    }
    empty = onDiagonal > 0 ? 0 : empty + 1;
    onPrevious = onDiagonal;
    onDiagonal = 0;
  }
  patch.counts[p] = n;
  lastDiagonal[p] = diagonals[n - 1];
  patch.activity[p] = grade(((8 * total - 1) >> ((patch.shape >> 2) + (patch.shape & 3))) + 1);
}

/** @type {ReturnType<typeof makeScan>[]} */
const scansByShape = [];

/**
 * The order of a patch's coefficients.
 * @param {number} shape
 */
export function scanOf(shape) {
  scansByShape[shape] ??= makeScan(8 << (shape >> 2), 8 << (shape & 3));
  return scansByShape[shape];
}

/**
 * @param {number} height
 * @param {number} width
 */
function makeScan(height, width) {
  const count = height * width - 1;
  const [rows, columns, diagonals, bands] = [0, 1, 2, 3].map(() => new Uint8Array(count));
  const radii = new Float32Array(count);
  const [down, across] = [64 / height, 64 / width];
  const unit = 64 / Math.min(height, width, 32);
  for (let frequency = 1, n = 0; n < count; frequency++) {
    for (let i = 0; i < height && i * down <= frequency; i++) {
      const j = (frequency - i * down) / across;
      if (j >= width || !Number.isInteger(j)) continue;
      rows[n] = i;
      columns[n] = j;
      diagonals[n] = Math.ceil(frequency / unit) * unit;
      bands[n] = 8 * ((i * down) >> 3) + ((j * across) >> 3);
      radii[n++] = Math.sqrt((i / height) ** 2 + (j / width) ** 2);
    }
  }
  return { height, width, rows, columns, diagonals, bands, radii };
}
