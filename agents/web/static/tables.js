// The games that the server keeps.

import { ask, button, h, patiently, put, sentence } from "./page.js";
import { factList } from "./questions.js";

export const tableList = ({ games, folder }) =>
  h("section", { class: "setup", id: "tables", hidden: !games.length },
    h("h2", {}, "Your games"), h("ul", {}, games.map(row)), h("small", {}, `They are kept in ${folder} until you delete them.`));

function row({ key, time, title, names, turns, outcome, has_facts, problem }) {
  const [buttons, facts] = [h("div", { class: "buttons" }), h("div", { class: "opened" })];
  const when = time ? new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "not saved";
  const state = problem ? sentence(problem) : outcome ?? `Unfinished, at turn ${turns + 1}`;
  const node = h("li", { "data-key": key },
    h("div", {}, h("strong", {}, problem ? "A damaged game" : `${title}: ${names.join(", ")}`), h("br"), h("small", {}, `${state} · ${when}`)), buttons, facts);
  const showFacts = patiently(async () => put(facts, facts.firstChild ? [] : factList((await ask(`facts/${key}`)).facts)));
  const remove = patiently(async ({ detail }) => {
    if (detail > 1) return; // the second half of a double click
    await ask(`games/${key}`, undefined, "DELETE");
    node.remove();
  });
  const offer = () => put(buttons,
    !problem && h("a", { href: `#game/${key}`, class: "button" }, outcome ? "Open" : "Continue"),
    has_facts && button("Missed facts", showFacts),
    button("Delete", confirm));
  const confirm = () => put(buttons, button(outcome || problem ? "Delete for good" : "Delete this unfinished game", remove, { class: "danger" }), button("Keep it", offer)).lastChild.focus();
  offer();
  return node;
}
