// Matrices at any rank, as sums of their layers.

import { dot, range, sum } from "./arithmetic.js";

/** The reader's picture at the chosen rank, shared by the parts of the page that follow the main slider. */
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

// A saved sum at every 48th rank limits a jump to 24 layers, and keeps rounding errors from building up.
const CHECKPOINT_SPACING = 48;

/** The rank-k matrix of one decomposition, for any k, at the cost of a few layers. */
export class LayerSum {
  /** `factors` is {u, s, v}, where u and v are lists of vectors. Sums of the same factors may share checkpoints. */
  constructor(factors, checkpoints = new Map()) {
    this.factors = factors;
    this.height = factors.u[0].length;
    this.width = factors.v[0].length;
    this.fullRank = factors.s.length;
    this.rank = 0;
    this.values = new Float32Array(this.width * this.height);
    this.checkpoints = checkpoints;
    if (!checkpoints.has(0)) checkpoints.set(0, this.values.slice());
  }

  /** Another sum of the same layers, which moves on its own. */
  twin() {
    return new LayerSum(this.factors, this.checkpoints);
  }

  /** The matrix at this rank, row by row. The array is reused by the next call. */
  at(rank) {
    for (const [saved, values] of this.checkpoints) {
      if (Math.abs(saved - rank) < Math.abs(this.rank - rank)) {
        this.values.set(values);
        this.rank = saved;
      }
    }
    if (rank > this.rank) this.#add(this.rank, rank, 1);
    else this.#add(rank, this.rank, -1);
    this.rank = rank;
    return this.values;
  }

  /** Save the checkpoints, pausing between them so that the page stays responsive, and give the whole matrix. */
  async complete() {
    for (let rank = 0; rank < this.fullRank; ) {
      rank = Math.min(rank + CHECKPOINT_SPACING, this.fullRank);
      this.checkpoints.set(rank, this.at(rank).slice());
      // A hidden tab runs only one timer a second, and needs no pause.
      if (!document.hidden) await new Promise((resume) => setTimeout(resume));
    }
    return this.checkpoints.get(this.fullRank);
  }

  /**
   * Shift every sum so that the whole one is exactly `matrix`. The page's vectors are rounded, and their sum is off by
   * a twentieth of a level. After this, the error at a rank is only that of the layers left out.
   */
  anchor(matrix) {
    const offsets = this.checkpoints.get(this.fullRank).map((value, i) => matrix[i] - value);
    for (const values of [this.values, ...this.checkpoints.values()]) {
      for (let i = 0; i < values.length; i++) values[i] += offsets[i];
    }
  }

  #add(first, end, sign) {
    const { u, s, v } = this.factors;
    const { values, width, height } = this;
    // Four layers and two rows a pass, since reading memory costs more than multiplying. Spare places get weight 0.
    for (let layer = first; layer < end; layer += 4) {
      const group = range(4, layer).map((i) => Math.min(i, end - 1));
      const [s0, s1, s2, s3] = range(4, layer).map((i) => (i < end ? sign * s[i] : 0));
      const [u0, u1, u2, u3] = group.map((i) => u[i]);
      const [v0, v1, v2, v3] = group.map((i) => v[i]);
      for (let y = 0; y < height; y += 2) {
        const next = y + 1 < height ? 1 : 0, z = y + next, below = next * width;
        const a0 = s0 * u0[y], a1 = s1 * u1[y], a2 = s2 * u2[y], a3 = s3 * u3[y];
        const b0 = next * s0 * u0[z], b1 = next * s1 * u1[z], b2 = next * s2 * u2[z], b3 = next * s3 * u3[z];
        for (let x = 0, at = y * width; x < width; x++, at++) {
          const x0 = v0[x], x1 = v1[x], x2 = v2[x], x3 = v3[x];
          values[at] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3;
          values[at + below] += b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3;
        }
      }
    }
  }
}
