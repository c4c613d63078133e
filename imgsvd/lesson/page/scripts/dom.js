// Making and finding elements. Text always goes in as text, never as markup.

const THINNEST = 4; // the longest side over the shortest, past which a picture is drawn stretched

const byId = (id) => document.getElementById(id);

function setText(id, text) {
  byId(id).textContent = text;
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Give the pictures inside an element their shape. */
function setShape(element, width, height) {
  element.style.setProperty("--aspect", clamp(width / height, 1 / THINNEST, THINNEST));
  element.style.setProperty("--rendering", Math.min(width, height) < 150 ? "pixelated" : "auto");
}

/** Where the pointer is within an element, from 0 to 1 across and down. */
function pointerShare(event, element) {
  const box = element.getBoundingClientRect();
  return [clamp((event.clientX - box.left) / box.width, 0, 1), clamp((event.clientY - box.top) / box.height, 0, 1)];
}

/** Call `handle(event)` on a press and on each move until the release. */
function onDrag(element, handle) {
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    handle(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) handle(event);
  });
}

/** Call `move(across, down)` for each arrow key. */
function onArrows(element, move) {
  const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  element.addEventListener("keydown", (event) => {
    if (!(event.key in steps)) return;
    event.preventDefault();
    move(...steps[event.key]);
  });
}
