// The arrays of network.npz, which script.py packs into the joined decoder.

import { streamOf } from "./bytes.js";

/** @type {Record<string, [unit: number, row: number, base64: string]>} */
const PACKED_TABLES = {};

/** @param {string} name */
export async function unpackTable(name) {
  const [unit, row, base64] = PACKED_TABLES[name];
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = streamOf(bytes).pipeThrough(new DecompressionStream("deflate"));
  const halves = new Uint8Array(await new Response(stream).arrayBuffer());
  const values = new Int32Array(halves.length / 2);
  for (let i = 0; i < values.length; i++) {
    const folded = halves[i] | (halves[values.length + i] << 8);
    values[i] = unit * ((folded >> 1) ^ -(folded & 1)) + (i < row ? 0 : values[i - row]);
  }
  return values;
}
