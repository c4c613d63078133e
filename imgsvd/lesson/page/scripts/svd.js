// The SVD of a small matrix by one-sided Jacobi rotations, for pictures that the reader changes.

import { dot, range } from "./arithmetic.js";

/** Rotate pairs of rows until all are perpendicular: they are then the rows of ΣVᵀ. Gives {u, s, v} up to the rank. */
export function smallSvd(values, width, height) {
  const original = range(height).map((y) => Float64Array.from(values.subarray(y * width, (y + 1) * width)));
  const rows = original.map((row) => row.slice());
  const negligible = 1e-22 * dot(values, values);
  for (let turned = true; turned; ) {
    turned = false;
    const energies = rows.map((row) => dot(row, row));
    for (let p = 0; p < height; p++) {
      for (let q = p + 1; q < height; q++) {
        if (Math.min(energies[p], energies[q]) <= negligible) continue;
        const overlap = dot(rows[p], rows[q]);
        if (overlap * overlap <= 1e-16 * energies[p] * energies[q]) continue;
        // This branch of the angle leaves the longer row first, which speeds convergence.
        rotate(rows[p], rows[q], Math.atan2(2 * overlap, energies[p] - energies[q]) / 2);
        energies[p] = dot(rows[p], rows[p]);
        energies[q] = dot(rows[q], rows[q]);
        turned = true;
      }
    }
  }
  const kept = rows.filter((row) => dot(row, row) > negligible).sort((a, b) => dot(b, b) - dot(a, a));
  const s = kept.map((row) => Math.sqrt(dot(row, row)));
  const v = kept.map((row, i) => row.map((value) => value / s[i]));
  const u = v.map((vector, i) => original.map((row) => dot(row, vector) / s[i]));
  return { u, s, v };
}

function rotate(a, b, angle) {
  const cos = Math.cos(angle), sin = Math.sin(angle);
  for (let i = 0; i < a.length; i++) {
    const first = a[i];
    a[i] = cos * first + sin * b[i];
    b[i] = cos * b[i] - sin * first;
  }
}
