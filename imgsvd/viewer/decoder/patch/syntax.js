// Reading each patch from a tile's stream. The names are those of docs/format.md.

/** @import { Bytes } from "../bytes.js" */
/** @import { Tile } from "../tiles.js" */
/** @import { Settings } from "./settings.js" */
import { RangeDecoder } from "../range-decoder.js";
import { readLevels } from "./levels.js";
import { decide, features, grade, readSigned, resetNetwork, signedGrade } from "./network.js";

const SHAPE = 0;
const COARSENESS_CHANGE = 1;
const CODED = 2;
const CHROMA_FROM_LUMA_WEIGHT = 3;
const MEAN_RESIDUAL = 4;

/** What later patches use of a patch. The arrays have an entry for each plane. */
export class Patch {
  index = 0; // from 1 in a tile; the blank patch has 0
  y = 0;
  x = 0;
  shape = 0;
  coarseness = 0;
  /** @type {Patch} */
  above = this;
  /** @type {Patch} */
  left = this;
  counts = [0, 0, 0]; // how many levels were read
  residual = [0, 0, 0];
  chromaFromLuma = [0, 0, 0];
  lastDiagonal = [0, 0, 0];
  activity = [0, 0, 0];
  meanGrade = [0, 0, 0];
}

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
  const cover = new Array(rows * columns).fill(blank);
  /** @type {(patch: Patch, down: number, across: number) => void} */
  function findNeighbours(patch, down, across) {
    const cell = patch.y * columns + patch.x;
    if (patch.x > 0) {
      const beside = cover[cell + down * columns - 1];
      patch.left = beside === blank ? cover[cell - 1] : beside;
    }
    patch.above = patch.y > 0 ? cover[cell - columns + across] : patch.x > 0 ? patch.left : blank;
    if (patch.x === 0) patch.left = patch.above;
  }
  resetNetwork();

  for (let y = 0, cell = 0, index = 1; y < rows; y++) {
    for (let x = 0; x < columns; x++, cell++) {
      if (cover[cell] !== blank) continue;
      let free = 1;
      while (free < 8 && x + free < columns && cover[cell + free] === blank) free++;
      const patch = new Patch();
      patch.index = index++;
      patch.y = y;
      patch.x = x;
      findNeighbours(patch, 0, 0);
      patch.shape = readShape(stream, patch, largestSide(y, rows - y), largestSide(x, free));
      const high = 1 << (patch.shape >> 2);
      const wide = 1 << (patch.shape & 3);
      findNeighbours(patch, high >> 1, wide >> 1);
      if (settings.adaptive) patch.coarseness = readCoarseness(stream, patch);
      for (let p = 0; p < settings.planes; p++) readPlane(stream, patch, p);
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

/** @type {(stream: RangeDecoder, patch: Patch, tallest: number, widest: number) => number} */
function readShape(stream, { above: A, left: L }, tallest, widest) {
  let tall = 0,
    wide = 0;
  features(SHAPE, 4 * tallest + widest, A.shape, L.shape, A.activity[0], L.activity[0], 0);
  while (tall < tallest && decide(stream, 4 * tallest + tall)) tall++;
  features(SHAPE, 4 * tallest + widest, A.shape, L.shape, A.activity[0], L.activity[0], 4 + tall);
  while (wide < widest && decide(stream, 16 + 4 * widest + wide)) wide++;
  return 4 * tall + wide;
}

/** @type {(stream: RangeDecoder, patch: Patch) => number} */
function readCoarseness(stream, { shape, above: A, left: L }) {
  const expected = (A.coarseness + L.coarseness + 1) >> 1;
  const difference = 16 + A.coarseness - L.coarseness;
  features(COARSENESS_CHANGE, shape, expected, difference, A.shape, L.shape, A.activity[0], L.activity[0]);
  return Math.min(Math.max(expected + readSigned(stream, 0), 0), 15);
}

/** @type {(stream: RangeDecoder, patch: Patch, p: number) => void} */
export function readPlane(stream, patch, p) {
  const { shape, above: A, left: L, activity, chromaFromLuma, meanGrade, residual } = patch;
  const q = Math.max(p - 1, 0);
  const around = (A.activity[0] + L.activity[0]) >> 1;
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
  readLevels(stream, patch, A, L, p, coded);
  const lumaResidual = p > 0 ? Math.min(Math.max(residual[0], -2047), 2047) : 0;
  features(
    MEAN_RESIDUAL,
    shape,
    patch.index === 1 ? p + 4 : p,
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
