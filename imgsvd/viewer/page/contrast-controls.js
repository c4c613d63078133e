// The buttons and boxes that set a deep picture's black and white.

/** @import { Picture } from "../decoder/png.js" */
import { choices } from "../../web/controls.js";
import { byId } from "../../web/dom.js";
import { automaticLevels, isUnsigned, startsStretched } from "./contrast.js";

const AS_STORED = "As stored",
  STRETCHED = "Stretched",
  FIXED = "Fixed";

export class ContrastControls {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.mode = AS_STORED;
    this.fix = () => {};
    this.boxes = ["black", "white"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));
    for (const box of this.boxes) box.addEventListener("input", () => this.fix());
  }

  /**
   * @param {Picture} picture the first of a file to be shown
   * @param {boolean} isStack
   */
  start(picture, isStack) {
    byId("contrast").hidden = picture.pixels instanceof Uint8Array;
    const modes = isUnsigned(picture) ? [AS_STORED, STRETCHED, FIXED] : [STRETCHED, FIXED];
    this.mode = startsStretched(picture, isStack) ? STRETCHED : AS_STORED;
    const press = choices(byId("contrast-mode"), modes, (chosen) => {
      if (modes[chosen] === this.mode && this.mode !== FIXED) return;
      this.mode = modes[chosen];
      this.onChange();
    });
    press(modes.indexOf(this.mode));
    this.fix = () => press(modes.indexOf(FIXED));
  }

  /**
   * The levels to show a picture with, if any. The boxes then show them too.
   * @param {Picture} picture
   */
  levels(picture) {
    if (this.mode === FIXED) {
      const [black, white] = this.boxes.map((box) => box.valueAsNumber || 0);
      return { black, white };
    }
    const levels = this.mode === STRETCHED ? automaticLevels(picture) : undefined;
    this.boxes[0].valueAsNumber = shortened(levels?.black ?? 0);
    this.boxes[1].valueAsNumber = shortened(levels?.white ?? 65535);
    return levels;
  }
}

/**
 * A sample without the digits that 32 bits do not hold.
 * @param {number} value
 */
export const shortened = (value) => Number(value.toPrecision(7));
