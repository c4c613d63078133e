// The order of a patch's coefficients.

/** @typedef {ReturnType<typeof makeScan>} Scan */

/** @type {Scan[]} */
const scansByShape = [];

/** @param {number} shape */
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
