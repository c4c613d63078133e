// The cover and the quiz, which opens when the address ends in #quiz. Neither gives the picture away before the end.

import { byId, setText } from "../../../web/dom.js";
import { clamp, formatRounded } from "../../../web/numbers.js";
import { OuterProduct } from "./outer-product.js";
import { paintPlanes } from "./paint.js";

const QUIZ_RANKS = [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100];

// Presentation clickers send Page Down and Page Up, or arrows.
const QUIZ_MOVES = { " ": 1, ArrowRight: 1, ArrowDown: 1, PageDown: 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1 };

/** How many steps a key asks for. */
function quizMove(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return 0;
  return event.key === " " && event.shiftKey ? -1 : (QUIZ_MOVES[event.key] ?? 0);
}

export function startCover(model) {
  const layer = new OuterProduct(byId("cover-layer"));
  const factors = model.sums.map((layers) => layers.factors);
  paintPlanes(layer.canvas, model.width, model.height, model.sums.map((layers) => layers.at(1)));
  layer.showEdges(factors.map(({ u }) => u[0]), factors.map(({ v }) => v[0]));
}

/** On the cover, a key that would scroll down to the answer starts the quiz instead. */
export function guardCover() {
  function guard(event) {
    const { target, key } = event;
    if (scrollY >= byId("cover").offsetHeight / 2 || byId("quiz-stage").open) return;
    // A control in the lesson keeps the focus when the reader scrolls back up, and a key would scroll down to it.
    const isOutOfSight = target.getBoundingClientRect().top >= innerHeight;
    if (!isOutOfSight && (target.closest("main") || (key === " " && target.matches("button")))) return;
    if (isOutOfSight) {
      event.stopPropagation();
      byId("cover").focus({ preventScroll: true });
    }
    if (quizMove(event)) event.preventDefault();
    if (quizMove(event) === 1) location.hash = "#quiz";
  }
  addEventListener("keydown", guard, { capture: true });
}

export function startQuiz(lesson, model) {
  const stage = byId("quiz-stage");
  const sums = model.sums.map((layers) => layers.twin());
  // With an RMS error under half a level the picture is finished, as a flag is after a few layers.
  const isUnfinished = (rank) => lesson.spectrum.error[rank] * Math.sqrt(model.energy / model.pixelNumbers) > 0.5;
  const ranks = [...QUIZ_RANKS.filter((rank) => rank === 1 || isUnfinished(rank)), model.fullRank];
  const answer = ranks.length - 1;
  let step, isGuessing;

  function show(wanted) {
    step = clamp(wanted, 0, answer);
    isGuessing = step < answer;
    const rank = ranks[step];
    paintPlanes(byId("quiz-picture"), model.width, model.height, sums.map((layers) => layers.at(rank)));
    const share = formatRounded((100 * model.numbers(rank)) / model.pixelNumbers);
    setText("quiz-title", isGuessing ? `Rank ${rank}: what is it?` : lesson.name);
    setText("quiz-note", isGuessing ? `${share}% of the numbers` : "The whole picture");
    // Not `disabled`, which would take the keyboard's focus away.
    byId("quiz-back").ariaDisabled = byId("quiz-restart").ariaDisabled = step === 0;
    byId("quiz-next").ariaDisabled = byId("quiz-reveal").ariaDisabled = !isGuessing;
    // Otherwise Enter would press Reveal again in the next round.
    if (document.activeElement === byId("quiz-reveal")) byId("quiz-next").focus();
  }

  byId("quiz-back").addEventListener("click", () => show(step - 1));
  byId("quiz-next").addEventListener("click", () => show(step + 1));
  byId("quiz-reveal").addEventListener("click", () => show(answer));
  byId("quiz-restart").addEventListener("click", () => show(0));
  byId("quiz-close").addEventListener("click", () => stage.close());
  // These keys mean the same whichever button has the focus; Enter presses that one.
  addEventListener("keydown", (event) => {
    if (!stage.open) return;
    // A key that is held down must not run on to the answer.
    if (event.repeat && event.key === "Enter") event.preventDefault();
    if (!quizMove(event) && event.key !== "Home") return;
    event.preventDefault();
    if (!event.repeat) show(event.key === "Home" ? 0 : step + quizMove(event));
  });
  stage.addEventListener("keyup", (event) => {
    if (event.key === " ") event.preventDefault(); // it is the release of Space that presses a button
  });
  // Leaving goes to the cover, so that a slip of the finger gives nothing away.
  stage.addEventListener("close", () => {
    if (location.hash === "#quiz") history.replaceState("seen", "", "#cover");
    if (location.hash === "#cover") byId("cover").focus();
  });

  // Back restores the place on the page, so that place must be the cover.
  byId("quiz-link").addEventListener("click", () => scrollTo({ top: 0, behavior: "instant" }));

  function followAddress() {
    // An address that the browser's Back returns to has been marked already. It must not lead to the answer.
    isGuessing &&= Boolean(history.state);
    if (location.hash === "#quiz") {
      show(0);
      stage.showModal();
    } else stage.close();
    history.replaceState("seen", "", isGuessing && !stage.open ? "#cover" : undefined);
    if (isGuessing) scrollTo({ top: 0, behavior: "instant" });
  }
  addEventListener("hashchange", followAddress);
  followAddress();
}
