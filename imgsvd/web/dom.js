// Making and finding elements. Text always goes in as text, never as markup.

/** @typedef {Record<string, string | number | boolean>} Attributes */

const NAME_END = 14; // letters

/** @type {Record<string, [number, number] | undefined>} */
const ARROW_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} id
 * @param {string | number} text
 */
export function setText(id, text) {
  byId(id).textContent = String(text);
}

/** @type {(message: string) => string} with a capital letter and a full stop */
export const asSentence = (message) => `${message[0].toUpperCase()}${message.slice(1)}.`;

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/**
 * The bytes that page.py's `bytes_element` put in the page.
 * @param {string} id
 */
export function embeddedBytes(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/**
 * A name that is shortened in the middle if it does not fit, since names tend to differ at their ends.
 * @param {string} name
 */
export function nameElement(name) {
  const letters = Array.from(new Intl.Segmenter().segment(name), ({ segment }) => segment);
  const end = letters.splice(-NAME_END).join("");
  return html("span", { class: "shortened", title: name }, html("span", {}, letters.join("")), html("span", {}, end));
}

/**
 * The step across and down that an arrow key asks for. With Alt, Ctrl or ⌘ the key is the browser's.
 * @param {KeyboardEvent} event
 */
export function arrowStep(event) {
  return event.altKey || event.ctrlKey || event.metaKey ? undefined : ARROW_STEPS[event.key];
}

/**
 * Call `move` for each arrow key.
 * @param {HTMLElement} element
 * @param {(across: number, down: number) => void} move
 */
export function onArrows(element, move) {
  element.addEventListener("keydown", (event) => {
    const step = arrowStep(event);
    if (!step) return;
    event.preventDefault();
    move(...step);
  });
}
