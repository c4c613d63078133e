// A tile's stream: the shape and the levels of each patch. The names are those of docs/format.md.

/** @import { Bytes } from "../bytes.js" */
/** @import { Tile } from "../tiles.js" */
/** @import { Settings } from "./settings.js" */
import { RangeDecoder } from "../range-decoder.js";
import { decide, features, grade, readNumber, readSigned, resetNetwork, signedGrade } from "./network.js";
import { scanOf } from "./scan.js";

const SHAPE = 0,
  COARSENESS_CHANGE = 1,
  CODED = 2,
  CHROMA_FROM_LUMA_WEIGHT = 3,
  MEAN_RESIDUAL = 4,
  MAGNITUDE = 5,
  MORE = 7;

/** What later patches use of a patch. The arrays have an entry a plane. */
export class Patch {
  y = 0;
  x = 0;
  shape = 0;
  coarseness = 0;
  spectrumAt = 0; // where its spectra start in `spectrumGrades`
  counts = [0, 0, 0]; // how many levels were read
  residual = [0, 0, 0];
  chromaFromLuma = [0, 0, 0];
  lastDiagonal = [0, 0, 0];
  activity = [0, 0, 0];
  meanGrade = [0, 0, 0];
}

/** The current patch's levels in scan order, for each plane. */
export const patchLevels = [0, 1, 2].map(() => new Int32Array(64 * 64));

// S(p, i, j), with zeros round each plane so that no neighbour needs a check.
const SIZES_ROW = 68;
const SIZES_PLANE = 68 * SIZES_ROW;
const levelSizes = new Uint8Array(3 * SIZES_PLANE);
const bandTotals = new Int32Array(64);
const spectrumGrades = new Uint8Array(3 * 64 * (64 * 64 + 1)); // the blank patch's, then each cell's

/**
 * Read a tile, and call `rebuild` with each patch while `patchLevels` holds its levels.
 * @param {Bytes} bytes
 * @param {Tile} tile
 * @param {Settings} settings
 * @param {(patch: Patch) => void} rebuild
 */
export function readPatches(bytes, tile, settings, rebuild) {
  const stream = new RangeDecoder(bytes);
  const rows = tile.height >> 3,
    columns = tile.width >> 3;
  const blank = new Patch();
  /** @type {Patch[]} */
  const cover = Array.from({ length: rows * columns }, () => blank);
  /** @type {(y: number, x: number, down: number, across: number) => Patch[]} */
  const neighbours = (y, x, down, across) => {
    const above = y > 0 ? cover[(y - 1) * columns + x + across] : blank;
    if (x === 0) return [above, above];
    let left = cover[(y + down) * columns + x - 1];
    if (left === blank) left = cover[y * columns + x - 1];
    return [y > 0 ? above : left, left];
  };
  resetNetwork();

  for (let y = 0, cell = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++, cell++) {
      if (cover[cell] !== blank) continue;
      let free = 1;
      while (free < 8 && x + free < columns && cover[cell + free] === blank) free++;
      const patch = new Patch();
      patch.y = y;
      patch.x = x;
      patch.spectrumAt = 3 * 64 * (cell + 1);
      patch.shape = readShape(stream, largestSide(y, rows - y), largestSide(x, free), neighbours(y, x, 0, 0));
      const high = 1 << (patch.shape >> 2),
        wide = 1 << (patch.shape & 3);
      readPlanes(stream, patch, neighbours(y, x, high >> 1, wide >> 1), settings);
      for (let i = 0; i < high; i++) for (let j = 0; j < wide; j++) cover[cell + i * columns + j] = patch;
      rebuild(patch);
    }
  }
  stream.finish();
}

/** @type {(start: number, room: number) => number} the greatest t up to 3 such that 2^t divides `start` and fits */
function largestSide(start, room) {
  let t = 3;
  while (start % (1 << t) !== 0 || 1 << t > room) t--;
  return t;
}

/** @type {(stream: RangeDecoder, tallest: number, widest: number, neighbours: Patch[]) => number} */
function readShape(stream, tallest, widest, neighbours) {
  const A = neighbours[0],
    L = neighbours[1];
  let tall = 0,
    wide = 0;
  features(SHAPE, 4 * tallest + widest, A.shape, L.shape, A.activity[0], L.activity[0], 0);
  while (tall < tallest && decide(stream, 4 * tallest + tall)) tall++;
  features(SHAPE, 4 * tallest + widest, A.shape, L.shape, A.activity[0], L.activity[0], 4 + tall);
  while (wide < widest && decide(stream, 16 + 4 * widest + wide)) wide++;
  return 4 * tall + wide;
}

/** @type {(stream: RangeDecoder, patch: Patch, neighbours: Patch[], settings: Settings) => void} */
function readPlanes(stream, patch, neighbours, settings) {
  const A = neighbours[0],
    L = neighbours[1];
  const { shape, activity, chromaFromLuma, meanGrade, residual } = patch;
  if (settings.adaptive) {
    const expected = (A.coarseness + L.coarseness + 1) >> 1;
    features(
      COARSENESS_CHANGE,
      shape,
      expected,
      16 + A.coarseness - L.coarseness,
      A.shape,
      L.shape,
      A.activity[0],
      L.activity[0],
    );
    patch.coarseness = Math.min(Math.max(expected + readSigned(stream, 0), 0), 15);
  }
  const around = (A.activity[0] + L.activity[0]) >> 1;
  const isFirst = patch.y === 0 && patch.x === 0;
  for (let p = 0; p < settings.planes; p++) {
    const q = Math.max(p - 1, 0);
    features(CODED, shape, p, A.activity[p], L.activity[p], activity[0], activity[q], around, patch.coarseness);
    const coded = decide(stream, p);
    if (p > 0 && patch.counts[0] > 0) {
      features(
        CHROMA_FROM_LUMA_WEIGHT,
        shape + 16 * q,
        signedGrade(2 * A.chromaFromLuma[p]),
        signedGrade(2 * L.chromaFromLuma[p]),
        signedGrade(2 * chromaFromLuma[1]),
        activity[0],
        around,
        coded + 2 * Math.min(activity[1], 15),
      );
      chromaFromLuma[p] = Math.min(Math.max(readSigned(stream, q), -31), 31);
    }
    levelSizes.fill(0, p * SIZES_PLANE, p * SIZES_PLANE + ((8 << (shape >> 2)) + 3) * SIZES_ROW);
    bandTotals.fill(0);
    if (coded) readLevels(stream, patch, A, L, p);
    const area = (shape >> 2) + (shape & 3);
    for (let band = 0; band < 64; band++)
      spectrumGrades[patch.spectrumAt + 64 * p + band] = grade((8 * bandTotals[band]) >> area);
    const lumaResidual = p > 0 ? Math.min(Math.max(residual[0], -2047), 2047) : 0;
    features(
      MEAN_RESIDUAL,
      shape,
      isFirst ? p + 4 : p,
      activity[p],
      A.meanGrade[p],
      L.meanGrade[p],
      (A.activity[p] + L.activity[p]) >> 1,
      meanGrade[q],
      signedGrade(lumaResidual),
      signedGrade((chromaFromLuma[p] * lumaResidual) >> 2),
      patch.coarseness,
    );
    residual[p] = readSigned(stream, Math.min(p, 1));
    meanGrade[p] = grade(Math.abs(residual[p]));
  }
}

/** @param {number} at */
const colocated = (at) =>
  2 * levelSizes[at] +
  levelSizes[at - SIZES_ROW] +
  levelSizes[at + SIZES_ROW] +
  levelSizes[at - 1] +
  levelSizes[at + 1];

/** @type {(stream: RangeDecoder, patch: Patch, A: Patch, L: Patch, p: number) => void} */
function readLevels(stream, patch, A, L, p) {
  const { rows, columns, diagonals, bands } = scanOf(patch.shape);
  const { lastDiagonal } = patch;
  const s = levelSizes,
    levels = patchLevels[p];
  const chroma = Math.min(p, 1);
  const shape = p === 2 ? patch.shape + 16 : patch.shape;
  const spectrumAbove = A.spectrumAt + 64 * p,
    spectrumLeft = L.spectrumAt + 64 * p;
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
    const inLuma = (i + 2) * SIZES_ROW + j + 2;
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
