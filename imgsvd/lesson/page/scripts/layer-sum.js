// The rank-k matrix of one decomposition, for any k, at the cost of a few layers.

// A saved sum at every 64th rank bounds a jump to 32 layers, and keeps rounding errors from building up.
const CHECKPOINT_SPACING = 64;

class LayerSum {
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

  /** Save the checkpoints, letting the browser breathe between them, and give the whole matrix. */
  async complete() {
    for (let rank = 0; rank < this.fullRank; ) {
      rank = Math.min(rank + CHECKPOINT_SPACING, this.fullRank);
      this.checkpoints.set(rank, this.at(rank).slice());
      // A hidden tab runs one timer a second, and has nobody to keep responsive.
      if (!document.hidden) await new Promise((resume) => setTimeout(resume));
    }
    return this.checkpoints.get(this.fullRank);
  }

  #add(first, end, sign) {
    const { u, s, v } = this.factors;
    const { values, width, height } = this;
    // Four layers a pass, since reading and writing the sum costs more than multiplying.
    for (let layer = first; layer < end; layer += 4) {
      const group = range(4, layer).map((i) => Math.min(i, end - 1));
      const [s0, s1, s2, s3] = range(4, layer).map((i) => (i < end ? sign * s[i] : 0));
      const [u0, u1, u2, u3] = group.map((i) => u[i]);
      const [v0, v1, v2, v3] = group.map((i) => v[i]);
      for (let y = 0, at = 0; y < height; y++) {
        const a = s0 * u0[y], b = s1 * u1[y], c = s2 * u2[y], d = s3 * u3[y];
        for (let x = 0; x < width; x++, at++) values[at] += a * v0[x] + b * v1[x] + c * v2[x] + d * v3[x];
      }
    }
  }
}
