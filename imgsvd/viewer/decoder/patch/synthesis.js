// From a tile's stream to its planes, which are still lapped.

/** @import { Bytes } from "../bytes.js" */
/** @import { Tile } from "../tiles.js" */
/** @import { Settings } from "./settings.js" */
/** @import { Patch } from "./syntax.js" */
import { sumOuterProducts } from "../product.js";
import { lappedLengths } from "./lapping.js";
import { patchLevels, scanOf } from "./levels.js";
import { loadNetwork } from "./network.js";
import { PATCH_SIDES, readBases } from "./settings.js";
import { readPatches } from "./syntax.js";
import { cellAt, emptyWindow, LEFT_BORDER, sampleAt, TOP_BORDER } from "./window.js";

export const COARSENESS_FACTORS = new Float64Array(16).map((_, coarseness) => 2 ** (coarseness / 4));
const SLOPE_TO_EDGE = 1.45;
const INVERSE_LENGTHS = PATCH_SIDES.map((n) => lappedLengths(n).map((length) => 1 / length));
const UNIT_LENGTHS = new Float64Array(64).fill(1);

const lumaCoefficients = new Float64Array(64 * 64); // K[0], in scan order
// Most rows of K are zero. For each of the others, these hold its row of Down, and its row of K · Across.
const downRows = new Float32Array(64 * 64);
const acrossRows = new Float32Array(64 * 64);
const placeOfRow = new Int8Array(64);

/** @param {{ bytes: Bytes, tile: Tile, settings: Settings, bases?: Bytes }} input */
export async function rebuildTile({ bytes, tile, settings, bases }) {
  await loadNetwork();
  const synthesis = new Synthesis(tile, settings, readBases(bases));
  readPatches(bytes, tile, settings, (patch) => synthesis.add(patch));
  return synthesis.view;
}

export class Synthesis {
  /**
   * @param {Tile} tile
   * @param {Settings} settings
   * @param {Float32Array[]} bases
   */
  constructor(tile, settings, bases) {
    this.settings = settings;
    this.bases = bases;
    this.view = emptyWindow(tile, settings.planes);
    this.bottoms = new Float64Array(3 * 64);
    this.rights = new Float64Array(3 * 64);
    this.ends = new Int8Array(64).fill(-1);
  }

  /**
   * @param {Patch} patch
   * @param {number} p
   */
  rebuild(patch, p) {
    const { settings, view } = this;
    const tall = patch.shape >> 2,
      wide = patch.shape & 3;
    const { height, width, rows, columns, radii } = scanOf(patch.shape);
    const down = this.bases[2 * tall],
      across = this.bases[2 * wide + 1];
    const rowScales = settings.lapped ? INVERSE_LENGTHS[tall] : UNIT_LENGTHS;
    const columnScales = settings.lapped ? INVERSE_LENGTHS[wide] : UNIT_LENGTHS;
    const step = settings.step * COARSENESS_FACTORS[patch.coarseness];
    const tilt = settings.tilts[p] / 16,
      fromLuma = patch.chromaFromLuma[p] / 16;
    const levels = patchLevels[p],
      ownCount = patch.counts[p],
      lumaCount = fromLuma ? patch.counts[0] : 0;

    placeOfRow.fill(-1);
    let usedRows = 0,
      slopeDown = 0,
      slopeAcross = 0;
    startRow(0, usedRows++, down, height, width);
    for (let n = 0; n < ownCount || n < lumaCount; n++) {
      const i = rows[n],
        j = columns[n];
      let value = n < lumaCount ? fromLuma * lumaCoefficients[n] : 0;
      if (n < ownCount) value += levels[n] * step * (1 + tilt * radii[n]) * rowScales[i] * columnScales[j];
      if (p === 0) lumaCoefficients[n] = value;
      if (value === 0) continue;
      if (i === 1 && j === 0) slopeDown = SLOPE_TO_EDGE * value;
      if (i === 0 && j === 1) slopeAcross = SLOPE_TO_EDGE * value;
      if (placeOfRow[i] < 0) startRow(i, usedRows++, down, height, width);
      const to = placeOfRow[i] * width,
        from = j * width;
      for (let x = 0; x < width; x++) acrossRows[to + x] += value * across[from + x];
    }
    const mean = this.mean(patch, p, (patch.residual[p] * step * settings.meanRatio) / 16, slopeDown, slopeAcross);
    for (let x = 0; x < width; x++) acrossRows[x] += mean * across[x];
    const at = p * view.area + sampleAt(view, 8 * patch.y, 8 * patch.x);
    sumOuterProducts(downRows, acrossRows, usedRows, height, width, view.samples, at, view.stride);
  }

  /**
   * K[p][0][0], from the edges of the patches before. The patch leaves its own edges for those after it.
   * @type {(patch: Patch, p: number, residual: number, slopeDown: number, slopeAcross: number) => number}
   */
  mean({ y, x, shape }, p, residual, slopeDown, slopeAcross) {
    const { bottoms, rights, ends } = this;
    const high = 1 << (shape >> 2),
      wide = 1 << (shape & 3);
    const root = 8 * Math.sqrt(high * wide);
    let sum = 0,
      count = 0;
    for (let j = x; y > 0 && j < x + wide; j++, count++) sum += root * bottoms[64 * p + j] - slopeDown;
    for (let i = y; i < y + high; i++) {
      if (ends[i] !== x) continue;
      sum += root * rights[64 * p + i] - slopeAcross;
      count++;
    }
    const mean = sum / Math.max(count, 1) + residual;
    for (let j = x; j < x + wide; j++) bottoms[64 * p + j] = (mean - slopeDown) / root;
    for (let i = y; i < y + high; i++) rights[64 * p + i] = (mean - slopeAcross) / root;
    return mean;
  }

  /**
   * Rebuild each plane of a patch, and note where it lies.
   * @param {Patch} patch
   */
  add(patch) {
    const { settings, view } = this;
    const { y, x, shape, coarseness } = patch;
    for (let p = 0; p < settings.planes; p++) this.rebuild(patch, p);
    const high = 1 << (shape >> 2),
      wide = 1 << (shape & 3);
    const top = view.tile.top + y > 0 ? TOP_BORDER : 0,
      left = view.tile.left + x > 0 ? LEFT_BORDER : 0;
    for (let i = 0; i < high; i++) {
      this.ends[y + i] = x + wide;
      for (let j = 0; j < wide; j++)
        view.cells[cellAt(view, y + i, x + j)] = coarseness | (i ? 0 : top) | (j ? 0 : left);
    }
  }
}

/** @type {(row: number, place: number, down: Float32Array, height: number, width: number) => void} */
function startRow(row, place, down, height, width) {
  placeOfRow[row] = place;
  for (let y = 0; y < height; y++) downRows[place * height + y] = down[row * height + y];
  for (let x = 0; x < width; x++) acrossRows[place * width + x] = 0;
}
