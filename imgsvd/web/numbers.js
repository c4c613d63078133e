// Small arithmetic, and how numbers are written.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} count */
export const formatCount = (count) => Math.round(count).toLocaleString("en");

/** @param {number} value */
export const formatRounded = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/**
 * A measured value, with an exponent in place of a run of zeros.
 * @param {number} value
 * @param {number} digits the most to give
 */
export function formatSample(value, digits) {
  const size = Math.abs(value);
  if (value === 0) return "0";
  const short = Number(value.toPrecision(digits));
  const [plain, withExponent] = [String(short), short.toExponential()];
  return size < 1e-3 || (size >= 1e7 && withExponent.length < plain.length) ? withExponent : plain;
}

/** @type {(value: number, isFloat32: boolean) => string} the shortest text that reads back as the same float */
export function formatFloat(value, isFloat32) {
  const readsBack = (/** @type {number} */ digits) => Math.fround(Number(value.toPrecision(digits))) === value;
  return formatSample(value, isFloat32 ? ([1, 2, 3, 4, 5, 6, 7, 8].find(readsBack) ?? 9) : 17);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (bytes < 1000) return `${Math.round(bytes)} bytes`;
  return bytes < 999_500 ? `${formatRounded(bytes / 1e3)} kB` : `${formatRounded(bytes / 1e6)} MB`;
}
