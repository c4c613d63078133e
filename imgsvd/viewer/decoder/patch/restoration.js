// The filter that removes part of the quantisation error.

/** @import { TileWindow } from "./window.js" */
import { COARSENESS_FACTORS } from "./synthesis.js";
import { COARSENESS_BITS, cellAt, sampleAt } from "./window.js";

const guidedOffsets = new Int32Array(6); // of the terms in which luma guides chroma
const termWeights = new Float64Array(3 * 12); // the current square's, for each plane

/**
 * Restore a band of four rows from `top`. In `out`, each plane has four rows of the tile's width.
 * @param {TileWindow} view
 * @param {number} top
 * @param {number} step
 * @param {Float64Array} weights
 * @param {Float32Array} out
 */
export function restoreBand(view, top, step, weights, out) {
  const { samples, stride, area } = view;
  const { width } = view.tile;
  guidedOffsets.set([stride + 1, stride - 1, 2, 2 * stride, 3 * stride + 3, 3 * stride - 3]);
  for (let left = 0; left < width; left += 4) {
    const t = step * COARSENESS_FACTORS[view.cells[cellAt(view, top >> 3, left >> 3)] & COARSENESS_BITS];
    const at = sampleAt(view, top, left);
    weighTerms(samples, at, stride, t, weights);
    restoreLuma(view, at, t, out, left);
    if (samples.length > area) restoreChroma(view, at, t, out, left);
  }
}

/** @type {(P: Float32Array, corner: number, stride: number, t: number, weights: Float64Array) => void} */
function weighTerms(P, corner, stride, t, weights) {
  let xx = 0,
    yy = 0,
    xy = 0;
  for (let n = 0; n < 16; n++) {
    const at = corner + (n >> 2) * stride + (n & 3);
    const gx = P[at + 1] - P[at - 1],
      gy = P[at + stride] - P[at - stride];
    xx += gx * gx;
    yy += gy * gy;
    xy += gx * gy;
  }
  const scale = 1 / (16 * t * t);
  const energy = (xx + yy) * scale + 0.05;
  const activity = energy <= 1 / 4 ? -1 : energy >= 64 ? 3 : Math.log2(energy) / 2;
  // Of the three levels of activity, only the two on either side of this one have open gates.
  const lower = activity < 1 ? 0 : 1;
  const above = (activity + 1) / 2 - lower,
    below = 1 - above;
  const straight = ((xx - yy) * scale) / energy,
    slanted = (2 * xy * scale) / energy;
  for (let term = 0, at = 3 * lower; at < weights.length; term++, at += 9) {
    let weight = below * (weights[at] + weights[at + 1] * straight + weights[at + 2] * slanted);
    if (above > 0) weight += above * (weights[at + 3] + weights[at + 4] * straight + weights[at + 5] * slanted);
    termWeights[term] = weight;
  }
}

/** @type {(difference: number, halfRate: number) => number} max(1 − rate |difference|, 0), with no branch to guess */
function fade(difference, halfRate) {
  const half = 0.5 - halfRate * Math.abs(difference);
  return half + Math.abs(half);
}

/** @type {(change: number, t: number) => number} */
const limited = (change, t) => (Math.abs(change) > 2 * t ? Math.sign(change) * 2 * t : change);

/** @type {(ahead: number, behind: number, plain: number, faded: number, halfRate: number) => number} */
const lumaTerms = (ahead, behind, plain, faded, halfRate) =>
  plain * (ahead + behind) + faded * (ahead * fade(ahead, halfRate) + behind * fade(behind, halfRate));

/** @type {(view: TileWindow, corner: number, t: number, out: Float32Array, left: number) => void} */
function restoreLuma({ samples: P, stride, tile: { width } }, corner, t, out, left) {
  const w = termWeights,
    rate = 0.375 / t / 2;
  for (let n = 0; n < 16; n++) {
    const at = corner + (n >> 2) * stride + (n & 3),
      y = P[at];
    const change =
      lumaTerms(P[at + 1] - y, P[at - 1] - y, w[0], w[6], rate) +
      lumaTerms(P[at + stride] - y, P[at - stride] - y, w[1], w[7], rate) +
      lumaTerms(P[at + stride + 1] - y, P[at - stride - 1] - y, w[2], w[8], rate) +
      lumaTerms(P[at + stride - 1] - y, P[at - stride + 1] - y, w[3], w[9], rate) +
      lumaTerms(P[at + 2] - y, P[at - 2] - y, w[4], w[10], rate) +
      lumaTerms(P[at + 2 * stride] - y, P[at - 2 * stride] - y, w[5], w[11], rate);
    out[(n >> 2) * width + left + (n & 3)] = y + limited(change, t);
  }
}

/**
 * Both chroma planes at once, since luma guides them alike. Their weights start at 12 and at 24.
 * @type {(view: TileWindow, corner: number, t: number, out: Float32Array, left: number) => void}
 */
function restoreChroma({ samples: P, stride, area, tile: { width } }, corner, t, out, left) {
  const w = termWeights,
    ownRate = 0.375 / t / 2,
    lumaRate = 0.5 / t / 2;
  for (let n = 0; n < 16; n++) {
    const atY = corner + (n >> 2) * stride + (n & 3),
      atU = atY + area,
      atV = atU + area;
    const y = P[atY],
      u = P[atU],
      v = P[atV];
    let du = 0,
      dv = 0;
    for (let k = 0, by = 1; k < 2; k++, by = stride) {
      const luma = P[atY + by] + P[atY - by] - 2 * y;
      du += w[12 + k] * (P[atU + by] + P[atU - by] - 2 * u) + w[14 + k] * luma;
      dv += w[24 + k] * (P[atV + by] + P[atV - by] - 2 * v) + w[26 + k] * luma;
    }
    for (let k = 0; k < 6; k++) {
      const by = guidedOffsets[k];
      const ahead = fade(P[atY + by] - y, lumaRate),
        behind = fade(P[atY - by] - y, lumaRate);
      const uAhead = P[atU + by] - u,
        uBehind = P[atU - by] - u,
        vAhead = P[atV + by] - v,
        vBehind = P[atV - by] - v;
      du += w[18 + k] * (uAhead * ahead + uBehind * behind);
      dv += w[30 + k] * (vAhead * ahead + vBehind * behind);
      if (k === 2 || k === 3) {
        du += w[14 + k] * (uAhead * fade(uAhead, ownRate) + uBehind * fade(uBehind, ownRate));
        dv += w[26 + k] * (vAhead * fade(vAhead, ownRate) + vBehind * fade(vBehind, ownRate));
      }
    }
    const to = (n >> 2) * width + left + (n & 3);
    out[4 * width + to] = u + limited(du, t);
    out[8 * width + to] = v + limited(dv, t);
  }
}
