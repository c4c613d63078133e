// The quiz: guess the picture. It opens whenever the address ends in #quiz, and names the picture only at the end.

import { byId, setText } from "../../../web/dom.js";
import { clamp, formatRounded } from "../../../web/numbers.js";
import { paintPlanes } from "./paint.js";

const QUIZ_RANKS = [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100];

// Presentation clickers send Page Down and Page Up, or arrows.
const QUIZ_MOVES = { " ": 1, ArrowRight: 1, ArrowDown: 1, PageDown: 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1 };

/** How many steps a key asks for. */
function quizMove(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return 0;
  return event.key === " " && event.shiftKey ? -1 : (QUIZ_MOVES[event.key] ?? 0);
}

/** On the cover, a key that would scroll down to the answer starts the quiz instead. */
export function guardCover() {
  function startQuizInstead(event) {
    const { target, key } = event;
    const onCover = scrollY < byId("cover").offsetHeight / 2 && !byId("quiz-stage").open;
    // A control in the lesson keeps the focus when the reader scrolls back up, but has no claim on keys from there.
    const inSight = target.getBoundingClientRect().top < innerHeight;
    const isForControl = inSight && (target.closest("main") || (key === " " && target.matches("button")));
    if (!onCover || quizMove(event) !== 1 || isForControl) return;
    event.preventDefault();
    event.stopPropagation();
    target.blur(); // or leaving the quiz would scroll back to it
    location.hash = "#quiz";
  }
  addEventListener("keydown", startQuizInstead, { capture: true });
}

export function startQuiz(lesson, model) {
  const stage = byId("quiz-stage");
  const sums = model.sums.map((layers) => layers.twin());
  const ranks = [...QUIZ_RANKS.filter((rank) => rank === 1 || rank < model.fullRank), model.fullRank];
  const answer = ranks.length - 1;
  let step;

  function show(wanted) {
    step = clamp(wanted, 0, answer);
    const rank = ranks[step];
    paintPlanes(byId("quiz-picture"), model.width, model.height, sums.map((layers) => layers.at(rank)));
    const share = formatRounded((100 * model.numbers(rank)) / model.pixelNumbers);
    setText("quiz-title", step === answer ? lesson.name : `Rank ${rank}: what is it?`);
    setText("quiz-note", step === answer ? "The whole picture" : `${share}% of the numbers`);
    // Not `disabled`, which would take the keyboard's focus away.
    byId("quiz-back").ariaDisabled = byId("quiz-restart").ariaDisabled = step === 0;
    byId("quiz-next").ariaDisabled = byId("quiz-reveal").ariaDisabled = step === answer;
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
    if (location.hash === "#quiz") location.replace("#cover");
  });

  function followAddress() {
    if (location.hash !== "#quiz") return stage.close();
    show(0);
    scrollTo({ top: 0, behavior: "instant" });
    stage.showModal();
  }
  addEventListener("hashchange", followAddress);
  followAddress();
}
