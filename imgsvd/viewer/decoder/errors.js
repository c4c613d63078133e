// The errors for a file that cannot be decoded.

export class IsvdError extends Error {
  name = "IsvdError";
}

/** @param {string} reason */
export const damaged = (reason) => new IsvdError(`the file is damaged: ${reason}`);

/** @param {string} what */
export const needsNewer = (what) => new IsvdError(`the file is damaged, or its ${what} needs a newer imgsvd`);

/** @param {string} what */
export const tooMuchWork = (what) => new IsvdError(`${what} is too much work here; use imgsvd decompress`);
