// Small arithmetic, and how numbers are written.

import { clamp } from "../../../web/numbers.js";

export const range = (count, first = 0) => Array.from({ length: count }, (_, i) => first + i);
export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function dot(a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

export const formatPsnr = (psnr) => (Number.isFinite(psnr) ? `${psnr.toFixed(1)}\u00a0dB` : "exact");
export const formatShape = (rows, columns) => `${rows}\u00a0×\u00a0${columns}`;

/** A share as a percentage, with enough digits that nearly all never reads as all. */
export function formatShare(share) {
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share > 0.999999) return "> 99.9999%";
  if (share < 0.99) return `${(100 * share).toFixed(share < 0.1 ? 2 : 1)}%`;
  return `${(100 * share).toFixed(clamp(Math.ceil(-Math.log10(1 - share)) - 1, 2, 4))}%`;
}
