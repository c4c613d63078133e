// The alpha channel of the patch and rank layouts.

/** @import { Bytes } from "./bytes.js" */
/** @import { Header, Samples } from "./container.js" */
/** @import { Tile } from "./tiles.js" */
import { clip, IntegerDecoder } from "./range-decoder.js";

/**
 * Fill the last channel of a tile's pixels.
 * @param {Bytes} bytes
 * @param {Samples} pixels
 * @param {Tile} tile
 * @param {Header} header
 */
export function readAlpha(bytes, pixels, { height, width }, { channels, depth }) {
  const decoder = new IntegerDecoder(bytes);
  const peak = 2 ** depth - 1;
  const row = width * channels;
  for (let y = 0, at = channels - 1; y < height; y++) {
    for (let x = 0, residual = 0; x < width; x++, at += channels) {
      const left = x > 0 ? pixels[at - channels] : y > 0 ? pixels[at - row] : peak;
      const above = y > 0 ? pixels[at - row] : left;
      const corner = y > 0 && x > 0 ? pixels[at - row - channels] : above;
      const ahead = y > 0 && x + 1 < width ? pixels[at - row + channels] : above;
      const edges = Math.abs(left - corner) + Math.abs(above - corner) + Math.abs(ahead - above);
      residual = decoder.integer(2 * edges + 4 * Math.abs(residual));
      pixels[at] = (clip(left + above - corner, Math.min(left, above), Math.max(left, above)) + residual) & peak;
    }
  }
  decoder.stream.finish();
}
