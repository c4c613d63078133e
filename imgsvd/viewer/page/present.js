// The workers' jobs that turn decoded pixels into something to show or to save.

/** @import { Picture } from "../decoder/png.js" */
/** @import { Levels } from "./contrast.js" */
import { readResolution } from "../decoder/exif.js";
import { toPng } from "../decoder/png.js";
import { stretched } from "./contrast.js";

/** @typedef {{ picture: Picture, levels?: Levels }} Showing */

const THUMBNAIL_SIDE = 400;

/**
 * A pixel's width over its height.
 * @param {Picture} picture
 */
export function pixelAspect({ metadata }) {
  const resolution = readResolution(metadata?.exif);
  const stated = metadata?.origin?.resolution; // a stack's, as two fractions
  const [across, down] = Array.isArray(stated) ? stated.map((pair) => pair?.[0] / pair?.[1]) : [];
  const aspect = resolution ? resolution.down / resolution.across : down / across;
  return aspect >= 1 / 16 && aspect <= 16 ? aspect : 1;
}

/** @param {Showing} showing */
export async function makeBitmap({ picture, levels }) {
  const shown = levels ? stretched(picture, levels) : picture;
  const { icc, srgb, gamma } = picture.metadata ?? {};
  if (!icc && !gamma) return createImageBitmap(imageData(shown));
  // Through a PNG, the browser treats a profile or a gamma just as it does in the one that `decompress` writes.
  return createImageBitmap(await toPng({ ...shown, metadata: { icc, srgb, gamma } }, { compress: false }));
}

/** @param {Picture} picture */
function imageData({ width, height, channels, pixels }) {
  const bytes = pixels instanceof Uint8Array ? pixels : new Uint8Array(pixels.length);
  if (bytes !== pixels) for (let at = 0; at < bytes.length; at++) bytes[at] = pixels[at] / 257 + 0.5;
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
 * @param {Showing} showing
 */
export async function makeThumbnail(showing) {
  const bitmap = await makeBitmap(showing);
  const sides = [bitmap.width * pixelAspect(showing.picture), bitmap.height];
  const [width, height] = sides.map((side) => Math.ceil((side * THUMBNAIL_SIDE) / Math.max(...sides)));
  const canvas = new OffscreenCanvas(width, height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.imageSmoothingEnabled = height < 4 * bitmap.height;
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  return canvas.convertToBlob({ type: showing.picture.channels % 2 ? "image/jpeg" : "image/png", quality: 0.9 });
}

/** @param {Showing} showing */
export function makePng({ picture, levels }) {
  return toPng(levels ? stretched(picture, levels) : picture);
}
