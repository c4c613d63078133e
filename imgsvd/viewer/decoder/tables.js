// The arrays of network.npz, which script.py packs into the joined decoder.

import { integerList } from "./range-decoder.js";

/** @type {Record<string, [unit: number, row: number, base64: string]>} */
const PACKED_TABLES = {};

/** @type {(name: string, count: number) => Float64Array} */
export function unpackTable(name, count) {
  const [unit, row, base64] = PACKED_TABLES[name];
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const values = integerList(bytes, count);
  for (let i = 0; i < count; i++) values[i] = unit * values[i] + (i < row ? 0 : values[i - row]);
  return values;
}
