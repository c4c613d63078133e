// Small arithmetic, and how numbers are written.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} count */
export const formatCount = (count) => Math.round(count).toLocaleString("en");

/** @param {number} value */
export const formatRounded = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (bytes < 1000) return `${Math.round(bytes)} bytes`;
  return bytes < 999_500 ? `${formatRounded(bytes / 1e3)} kB` : `${formatRounded(bytes / 1e6)} MB`;
}
