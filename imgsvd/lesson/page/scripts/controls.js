// The rank slider, and rows of buttons to choose from.

const SLIDER_POSITIONS = 10_000; // enough for every rank to have one, even at the crowded high end

class RankSlider {
  /** A slider over `first` to `last`, with a box for typing. `onChange(rank)` hears the reader's changes. */
  constructor(element, { name = "Rank", symbol = "k", first = 0, last, onChange }) {
    Object.assign(this, { first, last, onChange, scale: rankScale(Math.max(last - first, 1)) });
    this.box = html("input", { type: "number", min: first, max: last, "aria-label": name });
    this.track = html("input", { type: "range", min: 0, max: SLIDER_POSITIONS, "aria-label": name });
    element.classList.add("slider");
    element.append(html("span", {}, `${name} `, html("var", {}, symbol), " = ", this.box), this.track);

    this.track.addEventListener("input", () => {
      this.choose(first + this.scale.value(this.track.value / SLIDER_POSITIONS));
    });
    this.track.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.choose(this.rank + step);
    });
    this.box.addEventListener("input", () => {
      if (this.box.value !== "") this.choose(Math.round(this.box.valueAsNumber));
    });
    this.box.addEventListener("blur", () => this.show(this.rank));
  }

  show(rank) {
    this.rank = rank;
    const share = this.scale.share(rank - this.first);
    this.box.value = rank;
    this.track.value = share * SLIDER_POSITIONS;
    this.track.style.setProperty("--share", share);
    this.track.setAttribute("aria-valuetext", `${rank} of ${this.last}`);
  }

  choose(rank) {
    this.show(clamp(rank, this.first, this.last));
    this.onChange(this.rank);
  }
}

/** One button for each label, of which one is pressed. Gives a function that presses one. */
function choices(element, labels, onChoose) {
  const buttons = labels.map((label) => html("button", {}, label));
  const choose = (chosen) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    onChoose(chosen);
  };
  buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
  element.classList.add("choices");
  element.setAttribute("role", "group");
  element.replaceChildren(...buttons);
  return choose;
}
