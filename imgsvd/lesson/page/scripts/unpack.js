// Read the lesson's data, which lesson/builder.py packed.

import { byId, embeddedBytes } from "../../../web/dom.js";

export async function unpackLesson() {
  const stream = new Blob([embeddedBytes("arrays")]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());

  return JSON.parse(byId("facts").textContent, (_, value) => {
    if (value?.packed === "infinity") return Infinity;
    if (value?.packed === "matrix") return unpackMatrix(bytes, value);
    if (value?.packed === "vectors") return unpackVectors(bytes, value);
    return value;
  });
}

function unpackMatrix(bytes, { start, shape: [height, width] }) {
  return { width, height, values: unpack16Bits(bytes, start, width * height) };
}

function unpackVectors(bytes, { start, length, steps }) {
  const folded = unpack16Bits(bytes, start, steps.length * length);
  return steps.map((step, index) => {
    const vector = new Float32Array(length);
    for (let i = 0, at = index * length; i < length; i++, at++) {
      vector[i] = Math.floor(folded[at] / 2) * (folded[at] % 2 ? -step : step);
    }
    return vector;
  });
}

function unpack16Bits(bytes, start, count) {
  const values = new Uint16Array(count);
  for (let i = 0; i < count; i++) values[i] = bytes[start + i] + 256 * bytes[start + count + i];
  return values;
}
