// The buttons and boxes that set a picture's black and white.

/** @import { Picture } from "../decoder/png.js" */
/** @import { Levels } from "./contrast.js" */
import { choices } from "../../web/controls.js";
import { byId } from "../../web/dom.js";
import { clamp, formatSample } from "../../web/numbers.js";
import { isUnsigned, peakOf } from "../decoder/shown.js";
import { automaticLevels } from "./contrast.js";

const AS_STORED = "As stored",
  STRETCHED = "Stretched",
  FIXED = "Fixed";

export class ContrastControls {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.mode = AS_STORED;
    this.chosen = false; // whether the mode is the reader's own choice
    this.fix = () => {};
    this.boxes = ["black", "white"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));
    for (const box of this.boxes) box.addEventListener("input", () => this.fix());
  }

  /**
   * @param {Picture} picture the first of a file to be shown
   * @param {{ isStretched: boolean, hasControls: boolean }} initial
   * @param {boolean} isLikeLast whether the file has the last one's shape, and so keeps what the reader chose for it
   */
  start(picture, { isStretched, hasControls }, isLikeLast) {
    byId("contrast").hidden = !hasControls;
    byId("save-seen").hidden = !isUnsigned(picture); // other types are always saved as they are seen
    byId("contrast").classList.toggle("wide", !isUnsigned(picture));
    const modes = isUnsigned(picture) ? [AS_STORED, STRETCHED, FIXED] : [STRETCHED, FIXED];
    this.chosen &&= isLikeLast && hasControls;
    if (!this.chosen) this.mode = isStretched ? STRETCHED : AS_STORED;
    /** @param {number} index */
    const onChoose = (index) => {
      this.mode = modes[index];
      this.chosen = true;
      this.onChange();
    };
    const press = choices(byId("contrast-mode"), modes, onChoose, modes.indexOf(this.mode));
    this.fix = () => press(modes.indexOf(FIXED));
  }

  /**
   * The contrast as it is set now, as a function that gives a picture's levels, if it is to have any.
   * @returns {(picture: Picture) => Levels | undefined}
   */
  setting() {
    if (this.mode === STRETCHED) return automaticLevels;
    const [black, white] = this.boxes.map((box) => box.valueAsNumber || 0);
    return this.mode === FIXED ? () => ({ black, white }) : () => undefined;
  }

  /**
   * Put the levels in the boxes, unless they came from there.
   * @param {Picture} picture
   * @param {Levels} [levels]
   */
  show(picture, { black, white } = { black: 0, white: peakOf(picture) }) {
    if (this.mode === FIXED) return;
    // Levels that are close together, far from 0, need more digits to stay apart.
    const digits = clamp(Math.ceil(Math.log10(Math.abs(black / (white - black)))) + 3, 7, 17);
    [this.boxes[0].value, this.boxes[1].value] = [black, white].map((level) => formatSample(level, digits));
  }
}
