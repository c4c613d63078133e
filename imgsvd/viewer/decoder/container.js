// The header and the sections.

/** @import { Bytes } from "./bytes.js" */
import { crc32, inflate, Reader } from "./bytes.js";
import { damaged, IsvdError, needsNewer } from "./errors.js";
import { SAMPLE_TYPES } from "./stack/types.js";

/**
 * @typedef {Uint8Array | Uint16Array | Int16Array | Float32Array} Samples
 * @typedef {ReturnType<typeof readHeader>} Header
 * @typedef {Record<string, Bytes>} Sections each payload, under its tag
 * @typedef {Awaited<ReturnType<typeof readMetadata>>} Metadata
 */

const MAX_PIXELS = 300_000_000;
const MAX_STACK_SAMPLES = 2_000_000_000;
const MAX_STACK_SAMPLES_IN_VERSION_4 = 8_000_000_000;
const MAX_FRAMES = 100_000;

/**
 * The coded types, which the layouts themselves hold, in the order of their numbers in a `scaling` section.
 * @type {Record<string, new (length: number) => Samples>}
 */
export const SAMPLE_ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, int16: Int16Array, float32: Float32Array };

/** @type {Record<string, string>} */
const LAYOUT_TAGS = { patch: "SRP", rank: "F", exact: "X", stack: "MC" };

/**
 * Check a whole file, and give its header and sections.
 * @param {Bytes} bytes
 */
export function readContainer(bytes) {
  const reader = new Reader(bytes);
  const header = readHeader(reader);
  /** @type {Sections} */
  const sections = {};
  for (let i = 0; i < header.sections; i++) {
    const start = reader.at;
    const tag = String.fromCharCode(reader.unsigned());
    const payload = reader.chunk();
    checkSince(reader, start, "a section");
    if (!/[a-zFSBRPAXMCVTHN]/.test(tag)) throw needsNewer(`section ${tag.charCodeAt(0)}`);
    if (tag in sections) throw damaged("a section is repeated");
    if (/[A-Zisgexozp]/.test(tag)) sections[tag] = payload;
  }
  reader.finish();

  const expected = [...LAYOUT_TAGS[header.layout]];
  if (header.layout === "patch" && header.basis === "svd") expected.push("B");
  if (header.layout !== "exact" && header.channels > header.colours) expected.push("A");
  if (header.version >= 3 && header.frames) {
    if (header.layout === "exact" && sections.V) expected.push("V");
    else if (header.layout === "stack" && header.version >= 4 && sections.N) expected.push("T", "N");
    else if (sections.T || !SAMPLE_ARRAYS[header.type]) expected.push("T");
    if (sections.H) expected.push("H");
  }
  const present = Object.keys(sections).filter((tag) => tag <= "Z");
  if (present.sort().join() !== expected.sort().join()) throw damaged("its sections do not match its header");
  return { header, sections };
}

/** @param {Reader} reader */
function readHeader(reader) {
  if (String.fromCharCode(...reader.bytes.subarray(0, 4)) !== "ISVD") throw new IsvdError("this is not an .isvd file");
  reader.take(4);
  const version = reader.unsigned();
  if (version < 1 || version > 4) throw needsNewer(`format version (${version})`);
  const [layoutCode, basisCode, channels, depth] = reader.take(4);
  const [width, height, rank] = [4, 4, 2].map((size) => reader.unsigned(size));
  const [frames, formatCode] = version > 1 ? [reader.unsigned(4), reader.unsigned()] : [0, 0];
  const sections = reader.unsigned();
  checkSince(reader, 0, "the header");

  const layout = Object.keys(LAYOUT_TAGS)[layoutCode];
  const basis = ["svd", "cosine"][basisCode];
  const type = formatCode === 3 && depth === 8 ? "bool" : ["uint", "int", "float"][formatCode] + depth;
  if (!layout || !basis || !SAMPLE_TYPES[type] || channels < 1 || channels > 4) throw needsNewer("header");
  const colours = channels < 3 ? 1 : 3;
  const fits = [
    version >= 3 || version === (layoutCode < 2 ? 1 : 2),
    width > 0 && height > 0,
    type in SAMPLE_ARRAYS || (version >= 3 && frames > 0),
    layout === "rank" ? rank > 0 && rank <= Math.min(width, height) : rank === 0,
    frames ? channels === colours && layoutCode > 1 : formatCode === 0 && layout !== "stack",
  ];
  if (fits.includes(false)) throw damaged("the header's fields do not go together");
  if (width * height > MAX_PIXELS) throw new IsvdError(`${width}×${height} is over the limit of 300 megapixels`);
  const most = version < 4 ? MAX_STACK_SAMPLES : MAX_STACK_SAMPLES_IN_VERSION_4;
  if (frames > MAX_FRAMES || frames * width * height * channels > most) {
    throw new IsvdError(`the stack is over the limit of 100,000 frames or ${most.toLocaleString("en")} samples`);
  }
  return { version, layout, basis, channels, colours, depth, type, width, height, rank, frames, sections };
}

/**
 * Read the checksum of all that was read since `start`.
 * @param {Reader} reader
 * @param {number} start
 * @param {string} name
 */
function checkSince(reader, start, name) {
  const checksum = crc32(reader.bytes.subarray(start, reader.at));
  if (reader.unsigned(4) !== checksum) throw damaged(`${name} fails its checksum`);
}

/** @param {Sections} sections */
export async function readMetadata({ i, s, g, e, x, o }) {
  const gamma = g && new Reader(g).float(8);
  if (g && !(g.length === 8 && gamma > 0 && gamma * 100_000 < 2 ** 32)) throw damaged("its gamma is out of range");
  return {
    icc: i && (await inflate(i, "ICC data")),
    srgb: Boolean(s),
    gamma,
    exif: e && (await inflate(e, "EXIF data")),
    xmp: x && (await inflate(x, "XMP data")),
    origin: o && parseOrigin(await originText(o)),
  };
}

/** @param {Bytes} payload */
export const originText = async (payload) =>
  new TextDecoder().decode(await inflate(payload, "description of the frames"));

/**
 * @param {string} text
 * @returns {Record<string, unknown>}
 */
function parseOrigin(text) {
  try {
    const origin = JSON.parse(text);
    if (Object.getPrototypeOf(origin) === Object.prototype) return origin;
  } catch {
    // Refused below, as any other value is.
  }
  throw damaged("its description of the frames is unreadable");
}
