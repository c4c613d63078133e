// Turning decoded pixels into something to show or to save. The functions named make… are the workers' jobs.

/** @import { Picture } from "../decoder/png.js" */
/** @import { Runner } from "../decoder/tiles.js" */
/** @import { Levels } from "./contrast.js" */
/** @import { Shown } from "./stage.js" */
import { encodePng } from "../decoder/png.js";
import { trueSize } from "../decoder/shown.js";
import { onScreen } from "./contrast.js";
import { checkerboard } from "./stage.js";

/** @typedef {{ picture: Picture, levels?: Levels }} Showing */

const THUMBNAIL_SIDE = 400;

/**
 * @param {Showing} showing
 * @param {Runner} runner
 * @returns {Promise<Shown>}
 */
export async function forCanvas(showing, runner) {
  const image = await runner.run(makeImage, showing);
  // On a page opened from disk, Safari lets no worker read a Blob. So a PNG is read here.
  const bitmap = image instanceof Blob ? await createImageBitmap(image) : image;
  return { bitmap, size: trueSize(showing.picture), hasHoles: Boolean(showing.picture.holes) };
}

/** @param {Showing} showing */
export async function makeImage({ picture, levels }) {
  const shown = onScreen(picture, levels);
  const { icc, srgb, gamma } = picture.metadata ?? {};
  if (!icc && !gamma) return createImageBitmap(imageData(shown));
  // Through a PNG, the browser treats a profile or a gamma just as it does in the one that `decompress` writes.
  return encodePng({ ...shown, metadata: { icc, srgb, gamma } }, { compress: false });
}

/** @param {Picture} picture */
function imageData({ width, height, channels, pixels }) {
  const bytes = pixels instanceof Uint8Array ? pixels : new Uint8Array(pixels.length);
  if (bytes !== pixels) for (let at = 0; at < bytes.length; at++) bytes[at] = Number(pixels[at]) / 257 + 0.5;
  const image = new ImageData(width, height);
  const view = new DataView(image.data.buffer);
  const green = channels < 3 ? 0 : 1,
    blue = 2 * green,
    hasAlpha = channels % 2 === 0;
  for (let at = 0, to = 0; at < bytes.length; at += channels, to += 4) {
    const alpha = hasAlpha ? bytes[at + channels - 1] : 255;
    view.setInt32(to, bytes[at] | (bytes[at + green] << 8) | (bytes[at + blue] << 16) | (alpha << 24), true);
  }
  return image;
}

/**
 * A small picture as a file, which the browser keeps decoded only while it needs to.
 * @param {Shown} shown
 */
export async function makeThumbnail({ bitmap, size, hasHoles }) {
  const [width, height] = [size.x, size.y].map((side) => Math.ceil((side * THUMBNAIL_SIDE) / Math.max(size.x, size.y)));
  const canvas = new OffscreenCanvas(width, height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = context.createPattern(checkerboard(hasHoles), "repeat") ?? "white";
  context.fillRect(0, 0, width, height);
  context.imageSmoothingEnabled = height < 4 * bitmap.height;
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  return canvas.convertToBlob();
}

/** @param {Showing} showing */
export function makePng({ picture, levels }) {
  return encodePng(levels ? onScreen(picture, levels) : picture);
}
