// Undoing the filter that the encoder ran across the borders of patches.

/** @import { TileWindow } from "./window.js" */
import { cosineMatrix } from "../cosine.js";
import { cellAt, LEFT_BORDER, sampleAt, TOP_BORDER } from "./window.js";

// (Lap⁻¹ − 1) / 2. Cos(4) and Q are orthogonal, so Lap⁻¹ is Q · diag(…)⁻¹ · Cos(4), reversed as Lap is.
const UNLAP = new Float64Array(16).map((_, at) => {
  const i = 3 - (at >> 2),
    j = 3 - (at & 3);
  let inverse = 0;
  for (const [k, gain] of [1.375, 1.125, 1.09375, 1.0625].entries()) {
    inverse += (Math.SQRT1_2 * Math.cos((Math.PI * (i + 0.5) * (k + 0.5)) / 4) * cosineMatrix(4)[4 * k + j]) / gain;
  }
  return (inverse - (i === j ? 1 : 0)) / 2;
});

/**
 * Unlap `count` lines, each `apart` from the last, at the border before `at`. Their samples are `step` apart.
 * @type {(v: Float32Array, at: number, step: number, count: number, apart: number) => void}
 */
function unlapLines(v, at, step, count, apart) {
  for (let line = 0, after = at; line < count; line++, after += apart) {
    const before = after - step;
    const d0 = v[before] - v[after],
      d1 = v[before - step] - v[after + step];
    const d2 = v[before - 2 * step] - v[after + 2 * step],
      d3 = v[before - 3 * step] - v[after + 3 * step];
    for (let k = 0; k < 4; k++) {
      const change = UNLAP[4 * k] * d0 + UNLAP[4 * k + 1] * d1 + UNLAP[4 * k + 2] * d2 + UNLAP[4 * k + 3] * d3;
      v[before - k * step] += change;
      v[after + k * step] -= change;
    }
  }
}

/**
 * length(n, i) for each row i.
 * @param {number} n
 */
export function lappedLengths(n) {
  return new Float64Array(n).map((_, i) => {
    const line = new Float32Array(n + 8);
    line.set(cosineMatrix(n).subarray(i * n, (i + 1) * n), 4);
    unlapLines(line, 4, 1, 2, n);
    return Math.hypot(...line);
  });
}

/** @param {number} cell */
const tier = (cell) => (cell | 8) & -(cell | 8);

/**
 * Borders affect one another only within the 8×8 square round a corner of cells, so this goes corner by corner.
 * @param {TileWindow} view
 */
export function unlapWindow(view) {
  const { tile, samples, cells, stride, area } = view;
  for (let y = 0; y <= tile.height >> 3; y++) {
    for (let x = 0; x <= tile.width >> 3; x++) {
      const here = cells[cellAt(view, y, x)];
      const west = cells[cellAt(view, y, x - 1)],
        north = cells[cellAt(view, y - 1, x)];
      const topsTurn = tier(y) <= tier(x) ? 0 : 1;
      for (let at = sampleAt(view, 8 * y, 8 * x); at < samples.length; at += area) {
        for (let turn = 0; turn < 2; turn++) {
          if (turn === topsTurn) {
            if (west & TOP_BORDER) unlapLines(samples, at - 4, stride, 4, 1);
            if (here & TOP_BORDER) unlapLines(samples, at, stride, 4, 1);
          } else {
            if (north & LEFT_BORDER) unlapLines(samples, at - 4 * stride, 1, 4, stride);
            if (here & LEFT_BORDER) unlapLines(samples, at, 1, 4, stride);
          }
        }
      }
    }
  }
}
