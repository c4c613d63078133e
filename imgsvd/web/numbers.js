// Small arithmetic, and how numbers are written.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} count */
export const formatCount = (count) => Math.round(count).toLocaleString("en");

/** @param {number} value */
export const formatRounded = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/**
 * A measured value, with an exponent in place of a run of zeros.
 * @param {number | bigint} value
 * @param {number} digits the most to give; by default those that 32 bits hold
 */
export function formatSample(value, digits = 7) {
  if (typeof value === "bigint") return String(value);
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e10) return String(value);
  const short = Number(value.toPrecision(digits));
  return size < 1e-3 || size >= 1e7 ? short.toExponential() : String(short);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (bytes < 1000) return `${Math.round(bytes)} bytes`;
  return bytes < 999_500 ? `${formatRounded(bytes / 1e3)} kB` : `${formatRounded(bytes / 1e6)} MB`;
}
