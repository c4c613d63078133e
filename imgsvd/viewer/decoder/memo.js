// What one decoding of a file keeps for the next, so that a slider need not start afresh at each step.

const MEMO_BYTES = 256_000_000;

export class Memo {
  /** @type {Map<string, { value: unknown, bytes: number }>} the least recently used first */
  kept = new Map();

  /**
   * @template Value
   * @param {string} key
   * @param {number} bytes about how large the value is
   * @param {() => Promise<Value>} make
   */
  async get(key, bytes, make) {
    const item = this.kept.get(key) ?? { value: await make(), bytes };
    this.kept.delete(key);
    let total = bytes;
    for (const [other, { bytes }] of [...this.kept].reverse()) {
      total += bytes;
      if (total > MEMO_BYTES) this.kept.delete(other);
    }
    this.kept.set(key, item);
    return /** @type {Value} */ (item.value);
  }
}
