// The sum of outer products, which is the heavy arithmetic of patches and of ranks.

// A file of a few kilobytes can need hours of multiplying. This limit still allows any rank of a 12-megapixel photo.
export const MAX_PRODUCTS = 200_000_000_000;

/**
 * Set `out[at + y * stride + x]` to the sum over k below `count` of `left[k * height + y] * right[k * width + x]`.
 *
 * The height is even and the width a multiple of 4. Eight sums at a time stay in registers and share their loads.
 * @param {Float32Array} left
 * @param {Float32Array} right
 * @param {number} count
 * @param {number} height
 * @param {number} width
 * @param {Float32Array} out
 * @param {number} at
 * @param {number} stride
 */
export function sumOuterProducts(left, right, count, height, width, out, at, stride) {
  // biome-ignore format: the sums are laid out as they lie in the result
  for (let y = 0; y < height; y += 2) {
    for (let x = 0; x < width; x += 4) {
      let a0 = 0, a1 = 0, a2 = 0, a3 = 0, b0 = 0, b1 = 0, b2 = 0, b3 = 0;
      for (let k = 0, i = y, j = x; k < count; k++, i += height, j += width) {
        const a = left[i], b = left[i + 1];
        const r0 = right[j], r1 = right[j + 1], r2 = right[j + 2], r3 = right[j + 3];
        a0 += a * r0; a1 += a * r1; a2 += a * r2; a3 += a * r3;
        b0 += b * r0; b1 += b * r1; b2 += b * r2; b3 += b * r3;
      }
      const upper = at + y * stride + x, lower = upper + stride;
      out[upper] = a0; out[upper + 1] = a1; out[upper + 2] = a2; out[upper + 3] = a3;
      out[lower] = b0; out[lower + 1] = b1; out[lower + 2] = b2; out[lower + 3] = b3;
    }
  }
}

/** @type {(value: number, unit: number) => number} */
export const roundUp = (value, unit) => Math.ceil(value / unit) * unit;
