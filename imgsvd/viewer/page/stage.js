// Zoom and pan. The canvas is as large as its place on the screen, and the picture is drawn into it.

import { clamp } from "../../web/numbers.js";

/** @typedef {{ x: number, y: number }} Point */

const MAX_ZOOM = 64;
const CRISP_ZOOM = 2; // from here on, pixels show as squares
const SWIPE_LENGTH = 60;

export class Stage {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {object} listeners
   * @param {(zoom: number) => void} listeners.onZoom
   * @param {(pixel: Point | null) => void} listeners.onPoint hears which pixel is under the pointer
   * @param {(step: number) => void} listeners.onSwipe
   */
  constructor(canvas, listeners) {
    this.canvas = canvas;
    this.listeners = listeners;
    const colorSpace = matchMedia("(color-gamut: p3)").matches ? "display-p3" : "srgb";
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { colorSpace }));
    this.checks = this.context.createPattern(checkerboard(), "repeat") ?? "white";
    /** @type {ImageBitmap | null} */
    this.bitmap = null;
    this.size = { x: 1, y: 1 }; // the picture's at 100%
    this.corner = { x: 0, y: 0 };
    this.zoom = 1;
    this.fitted = true;
    this.hasAlpha = false;
    new ResizeObserver(() => this.draw()).observe(canvas);
    this.followPointers();
  }

  /**
   * A picture of the same size as the last keeps its zoom and place, so that the two can be compared.
   * @param {ImageBitmap} bitmap
   * @param {number} aspect a pixel's width over its height
   * @param {boolean} hasAlpha
   */
  show(bitmap, aspect, hasAlpha) {
    const size = { x: bitmap.width * Math.max(aspect, 1), y: bitmap.height * Math.max(1 / aspect, 1) };
    this.fitted ||= size.x !== this.size.x || size.y !== this.size.y;
    this.bitmap?.close();
    this.bitmap = bitmap;
    this.size = size;
    this.hasAlpha = hasAlpha;
    this.draw();
  }

  clear() {
    this.bitmap?.close();
    this.bitmap = null;
    this.draw();
  }

  /** The zoom that shows the whole picture. A small one is enlarged by a whole factor. */
  get fittingZoom() {
    const zoom = Math.min(this.canvas.clientWidth / this.size.x, this.canvas.clientHeight / this.size.y, MAX_ZOOM);
    return zoom > 1 ? Math.floor(zoom) : zoom;
  }

  /**
   * @param {number} wanted
   * @param {Point} [fixed] the point of the canvas that stays where it is
   */
  zoomTo(wanted, fixed = { x: this.canvas.clientWidth / 2, y: this.canvas.clientHeight / 2 }) {
    const zoom = clamp(wanted, Math.min(this.fittingZoom, 1), MAX_ZOOM);
    const growth = zoom / this.zoom;
    this.zoom = zoom;
    this.fitted = zoom === this.fittingZoom;
    this.pan((growth - 1) * (this.corner.x - fixed.x), (growth - 1) * (this.corner.y - fixed.y));
  }

  /** @param {Point} [fixed] */
  toggleZoom(fixed) {
    const closer = this.fittingZoom === 1 ? CRISP_ZOOM : 1;
    this.zoomTo(this.fitted ? closer : this.fittingZoom, fixed);
  }

  /** @type {(across: number, down: number) => void} */
  pan(across, down) {
    this.corner = { x: this.corner.x + across, y: this.corner.y + down };
    this.draw();
  }

  draw() {
    const { canvas, context, bitmap } = this;
    if (canvas.clientWidth === 0) return;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio); // which clears it too
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (!bitmap) return;
    if (this.fitted) this.zoom = this.fittingZoom;
    const [width, height] = [this.size.x * this.zoom, this.size.y * this.zoom];
    /** @type {(start: number, spare: number) => number} centred where it fits, and otherwise leaving no gap */
    const placed = (start, spare) => (spare >= 0 ? spare / 2 : clamp(start, spare, 0));
    this.corner = {
      x: placed(this.corner.x, canvas.clientWidth - width),
      y: placed(this.corner.y, canvas.clientHeight - height),
    };
    const [left, top, across, down] = [this.corner.x, this.corner.y, Math.max(width, 1), Math.max(height, 1)].map(
      (length) => Math.round(length * devicePixelRatio),
    );
    context.fillStyle = this.checks;
    if (this.hasAlpha) context.fillRect(left, top, across, down);
    context.imageSmoothingEnabled = this.zoom < CRISP_ZOOM && this.zoom !== 1;
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, left, top, across, down);
    canvas.classList.toggle("zoomed", this.zoom > this.fittingZoom);
    this.listeners.onZoom(this.zoom);
  }

  /** @param {Point} point */
  pixelAt(point) {
    if (!this.bitmap) return null;
    const x = (point.x - this.corner.x) / (this.size.x * this.zoom),
      y = (point.y - this.corner.y) / (this.size.y * this.zoom);
    if (x < 0 || x >= 1 || y < 0 || y >= 1) return null;
    return { x: Math.floor(x * this.bitmap.width), y: Math.floor(y * this.bitmap.height) };
  }

  /** One pointer drags, two pinch, and the wheel zooms. */
  followPointers() {
    const { canvas, listeners } = this;
    /** @type {Map<number, Point>} */
    const pressed = new Map();
    /** @type {Point | null} */
    let swipeStart = null;
    /** @param {MouseEvent} event */
    const pointOf = (event) => ({ x: event.offsetX, y: event.offsetY });

    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      pressed.set(event.pointerId, pointOf(event));
      const maySwipe = pressed.size === 1 && this.fitted && event.pointerType === "touch";
      swipeStart = maySwipe ? pointOf(event) : null;
      listeners.onPoint(this.pixelAt(pointOf(event)));
    });
    canvas.addEventListener("pointermove", (event) => {
      const now = pointOf(event),
        before = pressed.get(event.pointerId);
      if (!before) return listeners.onPoint(this.pixelAt(now));
      const other = [...pressed.values()].find((point) => point !== before);
      pressed.set(event.pointerId, now);
      if (!other) return this.pan(now.x - before.x, now.y - before.y);
      const [gap, gapBefore] = [now, before].map(({ x, y }) => Math.hypot(x - other.x, y - other.y) || 1);
      this.corner = { x: this.corner.x + (now.x - before.x) / 2, y: this.corner.y + (now.y - before.y) / 2 };
      this.zoomTo((this.zoom * gap) / gapBefore, { x: (now.x + other.x) / 2, y: (now.y + other.y) / 2 });
    });
    canvas.addEventListener("pointerup", (event) => {
      pressed.delete(event.pointerId);
      const across = swipeStart ? event.offsetX - swipeStart.x : 0;
      if (Math.abs(across) > SWIPE_LENGTH) listeners.onSwipe(-Math.sign(across));
    });
    canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
    canvas.addEventListener("dblclick", (event) => this.toggleZoom(pointOf(event)));
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        // A pinch on a touchpad comes as small turns of the wheel with Ctrl.
        const turn = clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -150, 150);
        this.zoomTo(this.zoom * 2 ** (-turn / 300), pointOf(event));
      },
      { passive: false },
    );
  }
}

/** What shows through a transparent picture. */
function checkerboard() {
  const canvas = new OffscreenCanvas(16, 16);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = "#bbb";
  context.fillRect(0, 0, 16, 16);
  context.fillStyle = "#999";
  context.fillRect(0, 0, 8, 8);
  context.fillRect(8, 8, 8, 8);
  return canvas;
}
