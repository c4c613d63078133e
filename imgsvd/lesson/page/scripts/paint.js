// Matrices onto canvases.

const canvasImages = new WeakMap();

/** Size a canvas, let `fill` write its red, green and blue bytes, and show them. The bytes round and clip. */
export function paint(canvas, width, height, fill) {
  let image = canvasImages.get(canvas);
  if (image?.width !== width || image.height !== height) {
    Object.assign(canvas, { width, height });
    image = new ImageData(width, height);
    image.data.fill(255);
    canvasImages.set(canvas, image);
  }
  fill(image.data);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return image.data;
}

/** One matrix as gray, or three as colour. */
export function paintPlanes(canvas, width, height, [red, green = red, blue = red]) {
  return paint(canvas, width, height, (bytes) => {
    for (let i = 0, at = 0; i < red.length; i++, at += 4) {
      bytes[at] = red[i];
      bytes[at + 1] = green[i];
      bytes[at + 2] = blue[i];
    }
  });
}

/** `valueAt(row, column)` from −1 to 1, as blue through white to red. */
export function paintSigned(canvas, width, height, valueAt) {
  const negative = [33, 78, 160], positive = [190, 45, 35];
  paint(canvas, width, height, (bytes) => {
    for (let y = 0, at = 0; y < height; y++) {
      for (let x = 0; x < width; x++, at += 4) {
        const value = valueAt(y, x);
        const end = value < 0 ? negative : positive;
        const size = Math.abs(value);
        const strength = size * (2 - size); // most entries are far below the largest
        for (let c = 0; c < 3; c++) bytes[at + c] = 250 + (end[c] - 250) * strength;
      }
    }
  });
}

/** A column times a row, at full contrast. */
export function paintOuterProduct(canvas, u, v) {
  const column = fullContrast(u), row = fullContrast(v);
  paintSigned(canvas, row.length, column.length, (y, x) => column[y] * row[x]);
  return canvas;
}

/** A vector scaled so that its largest entry is ±1. */
export function fullContrast(vector) {
  const peak = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return vector.map((value) => value / peak);
}
