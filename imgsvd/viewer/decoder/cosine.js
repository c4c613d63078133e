// The cosine basis: as a matrix for short sides, and through Fourier transforms for long ones.

/** @type {Float64Array[]} */
const cosineMatrices = [];

/**
 * Cos(n), row by row. It is shared, so copy it before changing it.
 * @param {number} n
 */
export function cosineMatrix(n) {
  /** @type {(i: number, j: number) => number} */
  const entry = (i, j) => Math.sqrt((i ? 2 : 1) / n) * Math.cos((Math.PI * i * (j + 0.5)) / n);
  cosineMatrices[n] ??= new Float64Array(n * n).map((_, at) => entry(Math.floor(at / n), at % n));
  return cosineMatrices[n];
}

/**
 * Gives a function that replaces a vector v of length n by Cos(n)ᵀ v, in n log n steps.
 *
 * This is Bluestein's method: since i j = (i² + j² − (j − i)²) / 2, the sum over i is a convolution with a chirp.
 * Complex numbers are stored as pairs.
 * @param {number} n
 */
export function inverseCosineTransform(n) {
  const size = 2 ** Math.ceil(Math.log2(2 * n));
  const roots = unitNumbers(size / 2, (k) => (-2 * Math.PI * k) / size);
  /** @param {number} quarters */
  const angle = (quarters) => (Math.PI * (quarters % (4 * n))) / (2 * n);
  const before = unitNumbers(n, (i) => angle(i * i + i));
  const after = unitNumbers(n, (j) => angle(j * j));
  const chirp = unitNumbers(size, (k) => -angle(Math.min(k, size - k) ** 2));
  fourierTransform(chirp, roots);
  const work = new Float64Array(2 * size);

  return (/** @type {Float64Array} */ vector) => {
    work.fill(0);
    vector[0] *= Math.SQRT1_2;
    for (let k = 0; k < 2 * n; k++) work[k] = vector[k >> 1] * before[k];
    fourierTransform(work, roots);
    for (let k = 0; k < 2 * size; k += 2) {
      // The product is conjugated, which makes the next transform an inverse one.
      const real = work[k] * chirp[k] - work[k + 1] * chirp[k + 1];
      work[k + 1] = -work[k] * chirp[k + 1] - work[k + 1] * chirp[k];
      work[k] = real;
    }
    fourierTransform(work, roots);
    const scale = Math.sqrt(2 / n) / size;
    for (let k = 0; k < 2 * n; k += 2) vector[k >> 1] = scale * (work[k] * after[k] + work[k + 1] * after[k + 1]);
  };
}

/** @type {(count: number, angle: (index: number) => number) => Float64Array} */
const unitNumbers = (count, angle) =>
  new Float64Array(2 * count).map((_, k) => (k % 2 ? Math.sin : Math.cos)(angle(k >> 1)));

/**
 * In place, for a length that is a power of 2.
 * @param {Float64Array} values
 * @param {Float64Array} roots
 */
function fourierTransform(values, roots) {
  const { length } = values;
  for (let k = 2, mirror = 0; k < length; k += 2) {
    let bit = length >> 1;
    for (; mirror & bit; bit >>= 1) mirror ^= bit;
    mirror ^= bit; // k with its bits reversed
    for (let part = 0; part < 2 && k < mirror; part++) {
      const value = values[k + part];
      values[k + part] = values[mirror + part];
      values[mirror + part] = value;
    }
  }
  for (let half = 2, turn = length >> 1; half < length; half *= 2, turn >>= 1) {
    for (let start = 0; start < length; start += 2 * half) {
      for (let a = start, b = start + half, root = 0; a < start + half; a += 2, b += 2, root += turn) {
        const real = values[b] * roots[root] - values[b + 1] * roots[root + 1];
        const imaginary = values[b] * roots[root + 1] + values[b + 1] * roots[root];
        values[b] = values[a] - real;
        values[b + 1] = values[a + 1] - imaginary;
        values[a] += real;
        values[a + 1] += imaginary;
      }
    }
  }
}

/**
 * Running sums, which restore a vector that was stored as its differences.
 * @param {Float64Array} vector
 */
export function runningSum(vector) {
  for (let i = 1; i < vector.length; i++) vector[i] += vector[i - 1];
}
