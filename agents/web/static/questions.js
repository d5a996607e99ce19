// Times Table: the question with its clock, and the facts that people missed.

import { button, download, h } from "./page.js";

export const signed = (words) => words.replace(/(\d) x (\d)/, "$1 × $2");

// `deadline` is by performance.now().
export function questionForm({ dice, text, seconds }, deadline, answer) {
  const input = h("input", { id: "answer", inputmode: "numeric", pattern: "\\s*\\d{1,6}\\s*", title: "a whole number", autocomplete: "off", required: true });
  const bar = h("progress", { max: seconds, "aria-label": "Time left" });
  const count = h("b", { id: "clock" });
  const tick = () => {
    bar.value = Math.max(deadline - performance.now(), 0) / 1000;
    count.textContent = `${Math.ceil(bar.value)} s`;
    setTimeout(() => bar.isConnected && !input.disabled && tick(), 100);
  };
  tick();
  const onsubmit = (event) => {
    event.preventDefault();
    answer(Number(input.value));
  };
  return h("form", { class: "question", onsubmit },
    h("div", { class: "dice", "aria-hidden": "true" }, dice.map((number) => h("span", {}, number))),
    h("label", {}, h("span", { id: "sum" }, `${signed(text)} = `), input),
    h("button", { class: "main" }, "Answer"),
    h("div", { class: "clock" }, bar, count));
}

export const factList = (facts) =>
  facts.map(({ name, asked, right, missed, file }) =>
    h("div", { class: "facts" },
      h("h3", {}, `${name}: ${asked ? `${right} of ${asked} right` : "no question yet"}`),
      missed.length > 0 && [h("small", {}, "To practise:"), h("ul", {}, missed.map((fact) => h("li", {}, signed(fact))))],
      asked > 0 && button("Save these facts", () => download(`facts-${name.replace(/[^\p{L}\d]+/gu, "-").replace(/^-|-$/g, "")}.json`, file))));
