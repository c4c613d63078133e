// Answer conftest.py: each line of JSON asks for one call of the joined decoder, whose address is the argument.

import { createInterface } from "node:readline";

const { decode, describe, show, toPng } = await import(process.argv[2]);

const calls = {
  decode,
  describe,
  async toPng(bytes, options) {
    return new Uint8Array(await (await toPng(await decode(bytes), options)).arrayBuffer());
  },
  async show(bytes, choice) {
    const image = { src: "", async decode() {} };
    await show(image, URL.createObjectURL(new Blob([bytes])), choice);
    return new Uint8Array(await (await fetch(image.src)).arrayBuffer());
  },
};

const arraysAsText = (_, value) =>
  ArrayBuffer.isView(value)
    ? { base64: Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64") }
    : value;

for await (const line of createInterface({ input: process.stdin })) {
  const { call, data, options } = JSON.parse(line);
  const answer = await calls[call](Buffer.from(data, "base64"), options).then(
    (result) => ({ result }),
    (error) => (error.name === "IsvdError" ? { refused: error.message } : { fault: error.stack }),
  );
  console.log(JSON.stringify(answer, arraysAsText));
}
