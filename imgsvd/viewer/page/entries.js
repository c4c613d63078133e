// The files on the page: those that it holds, and those that the reader adds.

/** @import { Bytes } from "../decoder/bytes.js" */
import { asSentence, byId, embeddedBytes } from "../../web/dom.js";
import { IsvdError } from "../decoder/errors.js";

/**
 * A file is read only when it is shown, so that a long gallery costs little.
 * @typedef {{ name: string, size: number, read: () => Promise<Bytes> }} Entry
 */

const MAX_FILE_BYTES = 2_000_000_000;

/** @returns {Entry[]} */
export function embeddedEntries() {
  /** @type {{ name: string, size: number }[]} */
  const listed = JSON.parse(byId("files").textContent);
  return listed.map((entry, index) => ({ ...entry, read: async () => embeddedBytes(`file-${index}`) }));
}

/**
 * Call `add` with the files that the reader drops on the page or chooses.
 * @param {(entries: Entry[]) => void} add
 */
export function acceptFiles(add) {
  /** @param {FileList | null | undefined} list */
  function take(list) {
    const files = [...(list ?? [])].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    if (files.length) add(files.map((file) => ({ name: file.name, size: file.size, read: () => readFile(file) })));
  }

  const chooser = /** @type {HTMLInputElement} */ (byId("chooser"));
  for (const id of ["open", "choose"]) byId(id).addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    take(chooser.files);
    chooser.value = "";
  });
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") take(event.dataTransfer.files);
    });
  }
}

/** @param {File} file */
async function readFile(file) {
  if (file.size > MAX_FILE_BYTES) throw new IsvdError("the file is over this page's limit of 2 GB");
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new IsvdError("it cannot be read; if it is a folder, drop the files that are in it");
  }
}

/**
 * An error as a sentence. Only an IsvdError is about the file.
 * @param {unknown} error
 */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  if (error instanceof IsvdError) return asSentence(text);
  return `This browser failed (${text.replace(/\.$/, "")}). Try another, or use imgsvd decompress.`;
}
