// The reader's picture at the chosen rank, shared by the parts of the page that follow the main slider.

import { dot, sum } from "./arithmetic.js";
import { LayerSum } from "./layer-sum.js";

export class PictureModel {
  constructor(lesson) {
    this.sums = lesson.channels.map((factors) => new LayerSum(factors));
    const { width, height, fullRank } = this.sums[0];
    Object.assign(this, { width, height, fullRank, listeners: [] });
    this.channelNames = this.sums.length === 3 ? ["Red", "Green", "Blue"] : ["Gray"];
    this.mainChannel = this.sums.length === 3 ? 1 : 0; // green, where one matrix has to stand for the picture
  }

  /** The page holds only factors: the original is their sum, rounded. */
  async complete() {
    this.originals = [];
    for (const layers of this.sums) {
      const original = Uint8ClampedArray.from(await layers.complete());
      layers.anchor(original);
      this.originals.push(original);
    }
    this.energy = sum(this.originals.map((plane) => dot(plane, plane)));
  }

  /** The textbook count of numbers in the rank-k factors. */
  numbers(rank) {
    return rank * (this.height + this.width + 1) * this.sums.length;
  }

  get pixelNumbers() {
    return this.height * this.width * this.sums.length;
  }

  onRank(listener) {
    this.listeners.push(listener);
  }

  setRank(rank) {
    if (rank === this.rank) return;
    this.rank = rank;
    this.planes = this.sums.map((layers) => layers.at(rank));
    for (const listener of this.listeners) listener(rank);
  }
}
