// Axes: each maps a value to a share of its length, and knows where its ticks go.

import { rankScale } from "../../../web/controls.js";
import { clamp, formatRounded } from "../../../web/numbers.js";
import { range } from "./arithmetic.js";

/** Ranks from 0 to `last`, spaced as on a slider. */
export function rankAxis(last) {
  const ticks = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500].filter((rank) => rank <= last);
  return { ...rankScale(last), ticks, format: String };
}

export function linearScale(low, high, unit) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step), last = Math.max(Math.ceil(high / step), first + 1);
  return {
    share: (value) => (value / step - first) / (last - first),
    ticks: range(last - first + 1, first).map((i) => i * step),
    format: (value) => formatRounded(value) + unit,
  };
}

/** Whole powers of ten, from `high` down to `low` but no more than five of them. */
export function logScale(low, high) {
  const top = Math.ceil(Math.log10(high || 1));
  const bottom = clamp(Math.floor(Math.log10(low)), top - 5, top - 1);
  return {
    share: (value) => (Math.log10(value) - bottom) / (top - bottom),
    ticks: range(top - bottom + 1, bottom).map((power) => 10 ** power),
    format: (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 1 }),
  };
}
