// The one thing in EXIF that changes how a picture looks: its resolution, if the pixels are not square.

/** @import { Bytes } from "./bytes.js" */

const X_RESOLUTION = 282,
  Y_RESOLUTION = 283,
  RESOLUTION_UNIT = 296;

/**
 * Pixels across and down for each metre, or for each of some unit if `inMetres` is false.
 * @param {Bytes} [exif]
 */
export function readResolution(exif) {
  if (!exif) return undefined;
  const view = new DataView(exif.buffer, exif.byteOffset, exif.length);
  const little = exif[0] === 0x49;
  /** @type {Record<number, number>} */
  const values = { [RESOLUTION_UNIT]: 2 };
  try {
    const directory = view.getUint32(4, little);
    for (let i = 0, at = directory + 2; i < view.getUint16(directory, little); i++, at += 12) {
      const tag = view.getUint16(at, little);
      if (tag === RESOLUTION_UNIT) values[tag] = view.getUint16(at + 8, little);
      if (tag !== X_RESOLUTION && tag !== Y_RESOLUTION) continue;
      const fraction = view.getUint32(at + 8, little);
      values[tag] = view.getUint32(fraction, little) / view.getUint32(fraction + 4, little);
    }
  } catch {
    return undefined; // EXIF that points past its end does not spoil the picture
  }
  const unitsInMetre = { 2: 1 / 0.0254, 3: 100 }[values[RESOLUTION_UNIT]];
  const [across, down] = [values[X_RESOLUTION], values[Y_RESOLUTION]].map((value) => value * (unitsInMetre ?? 10_000));
  if (![across, down].every((value) => value >= 1 && value < 2 ** 31)) return undefined;
  return { across, down, inMetres: Boolean(unitsInMetre) };
}
