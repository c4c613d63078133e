// A tile's components: gray images that share their patches, each read in the light of earlier ones.

/** @import { Bytes } from "../bytes.js" */
/** @import { Patch } from "../patch/syntax.js" */
/** @import { TileWindow } from "../patch/window.js" */
import { damaged } from "../errors.js";
import { unlapWindow } from "../patch/lapping.js";
import { assumeLevels, patchLevels } from "../patch/levels.js";
import { loadNetwork, resetNetwork } from "../patch/network.js";
import { restoreBand } from "../patch/restoration.js";
import { readBases } from "../patch/settings.js";
import { readPatches, readPlane } from "../patch/syntax.js";
import { Synthesis } from "../patch/synthesis.js";
import { repeatEdges, sampleAt } from "../patch/window.js";
import { RangeDecoder } from "../range-decoder.js";

/** @typedef {typeof EMPTY_PLANE} KeptPlane what a component was left with in one patch */

const EMPTY_PLANE = {
  levels: new Float64Array(),
  residual: 0,
  chromaFromLuma: 0,
  lastDiagonal: 0,
  activity: 0,
  meanGrade: 0,
};

/**
 * The images of the components, one after another.
 * @param {object} input
 * @param {Bytes[]} input.chunks
 * @param {number} input.height of the padded tile
 * @param {number} input.width
 * @param {number} input.step
 * @param {number} input.lapped
 * @param {number[]} input.guides
 * @param {Float64Array[]} input.filters each component's weights
 */
export async function readComponents({ chunks, height, width, step, lapped, guides, filters }) {
  if (chunks[0].length === 0 && chunks.some((chunk) => chunk.length)) throw damaged("a component has no patches");
  await loadNetwork();
  const tile = { top: 0, left: 0, height, width };
  const settings = { planes: 1, step, lapped, adaptive: 0, meanRatio: 32, tilts: [0], colours: new Float64Array() };
  const bases = readBases();
  const images = new Float32Array(chunks.length * height * width);
  /** @type {Patch[]} */
  const patches = [];
  /** @type {KeptPlane[][]} by component and patch */
  const kept = chunks.map(() => []);

  for (const [k, chunk] of chunks.entries()) {
    if (chunk.length === 0) continue;
    const synthesis = new Synthesis(tile, settings, bases);
    if (k === 0) {
      readPatches(chunk, tile, settings, (patch) => {
        patches.push(patch);
        kept[0].push(keepPlane(patch, 0));
        synthesis.add(patch);
      });
      resetNetwork();
    } else {
      const stream = new RangeDecoder(chunk);
      for (const [n, patch] of patches.entries()) {
        const earlier = (k === 1 ? [0] : [guides[k], k - 1]).map((other) => kept[other][n] ?? EMPTY_PLANE);
        kept[k].push(readAfter(stream, patch, earlier));
        synthesis.add(patch);
      }
      stream.finish();
    }
    if (lapped) unlapWindow(synthesis.view);
    finishImage(synthesis.view, step, filters[k], images.subarray(k * height * width));
  }
  return images;
}

/** @type {(patch: Patch, p: number) => KeptPlane} */
function keepPlane({ counts, residual, chromaFromLuma, lastDiagonal, activity, meanGrade }, p) {
  return {
    levels: counts[p] ? patchLevels[p].slice(0, counts[p]) : EMPTY_PLANE.levels,
    residual: residual[p],
    chromaFromLuma: chromaFromLuma[p],
    lastDiagonal: lastDiagonal[p],
    activity: activity[p],
    meanGrade: meanGrade[p],
  };
}

/**
 * Read a patch of a later component as the plane after `earlier`, and leave it as plane 0, ready to be rebuilt.
 * @type {(stream: RangeDecoder, patch: Patch, earlier: KeptPlane[]) => KeptPlane}
 */
function readAfter(stream, patch, earlier) {
  for (let p = 0; p <= earlier.length; p++) {
    const plane = earlier[p] ?? EMPTY_PLANE;
    assumeLevels(patch, p, plane.levels);
    patch.residual[p] = plane.residual;
    patch.chromaFromLuma[p] = p > 0 ? plane.chromaFromLuma : 0;
    patch.lastDiagonal[p] = plane.lastDiagonal;
    patch.activity[p] = plane.activity;
    patch.meanGrade[p] = plane.meanGrade;
  }
  readPlane(stream, patch, earlier.length);
  const own = keepPlane(patch, earlier.length);

  const guide = earlier[0].levels;
  patch.counts[0] = Math.max(own.levels.length, guide.length);
  patch.residual[0] = own.residual;
  patchLevels[0].fill(0, 0, patch.counts[0]).set(own.levels);
  for (let n = 0; n < guide.length; n++) patchLevels[0][n] += (own.chromaFromLuma / 16) * guide[n];
  return own;
}

/** @type {(view: TileWindow, step: number, weights: Float64Array, image: Float32Array) => void} */
function finishImage(view, step, weights, image) {
  const { height, width } = view.tile;
  if (weights.length > 0) {
    repeatEdges(view, view.tile);
    for (let y = 0; y < height; y += 4) restoreBand(view, y, step, weights, image.subarray(y * width));
  } else {
    for (let y = 0; y < height; y++)
      image.set(view.samples.subarray(sampleAt(view, y, 0), sampleAt(view, y, width)), y * width);
  }
}
