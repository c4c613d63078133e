// Part 8: guess the picture. It opens whenever the address ends in #quiz, and names the picture only at the end.

const QUIZ_RANKS = [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100];

function startQuiz(lesson, model) {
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
    byId("quiz-back").ariaDisabled = step === 0;
    byId("quiz-next").ariaDisabled = byId("quiz-reveal").ariaDisabled = step === answer;
  }

  byId("quiz-back").addEventListener("click", () => show(step - 1));
  byId("quiz-next").addEventListener("click", () => show(step + 1));
  byId("quiz-reveal").addEventListener("click", () => show(answer));
  byId("quiz-close").addEventListener("click", () => stage.close());
  stage.addEventListener("keydown", (event) => {
    // Presentation clickers send Page Down and Page Up.
    const move = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    show(step + move);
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
