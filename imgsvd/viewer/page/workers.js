// A pool of workers, which keeps decoding off the main thread. Each runs a copy of the page's own script.

/** @import { Runner } from "../decoder/tiles.js" */
import { IsvdError } from "../decoder/errors.js";

const MAX_WORKERS = 8;

export class WorkerPool {
  /** @param {string} script */
  constructor(script) {
    // Not a module, since Chromium starts none from a page that was opened from disk.
    this.address = URL.createObjectURL(new Blob([`"use strict"; (() => {${script}})();`], { type: "text/javascript" }));
    this.size = Math.min(navigator.hardwareConcurrency, MAX_WORKERS);
    this.idle = Array.from({ length: this.size }, () => new Worker(this.address));
    this.broken = false;
    for (const worker of this.idle) {
      worker.addEventListener("error", () => {
        this.broken = true;
      });
    }
    /** @type {((worker: Worker) => void)[]} */
    this.queue = [];
  }

  /**
   * @param {AbortSignal} signal after which the runner starts no job and gives no result
   * @returns {Runner}
   */
  runner(signal) {
    return {
      lanes: this.size,
      run: async (job, input, moved = []) => {
        /** @type {Worker} */
        const worker = this.idle.pop() ?? (await new Promise((resolve) => this.queue.push(resolve)));
        try {
          signal.throwIfAborted();
          const { result, error, refusal } = await new Promise((resolve, reject) => {
            worker.onmessage = (event) => resolve(event.data);
            const fail = () => reject(new Error("the decoder did not start"));
            if (this.broken) fail();
            worker.onerror = worker.onmessageerror = fail;
            worker.postMessage({ name: job.name, input }, transferables(moved));
          });
          signal.throwIfAborted();
          if (error) throw refusal ? new IsvdError(error.message) : error;
          return result;
        } finally {
          const next = this.queue.shift();
          if (next) next(worker);
          else this.idle.push(worker);
        }
      },
    };
  }
}

/**
 * The worker's side.
 * @param {Record<string, (input: never) => unknown>} jobs
 */
export function serveJobs(jobs) {
  self.onmessage = async ({ data: { name, input } }) => {
    try {
      const result = await jobs[name](/** @type {never} */ (input));
      self.postMessage({ result }, { transfer: transferables(result) });
    } catch (error) {
      self.postMessage({ error, refusal: error instanceof IsvdError }); // an error loses its class in a message
    }
  };
}

/** @type {(value: unknown) => Transferable[]} what in a value can be handed over without a copy */
function transferables(value) {
  if (ArrayBuffer.isView(value)) return [value.buffer];
  if (value instanceof ImageBitmap) return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(transferables) : [];
}
