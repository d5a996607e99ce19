// The address names the screen, so that a reload comes back to it.

import { showEditor } from "./editor.js";
import { showGame } from "./game.js";
import { $, button, complain, goTo, h, put } from "./page.js";
import { showReview } from "./review.js";
import { showSetup } from "./setup.js";

const SCREENS = { game: showGame, review: showReview, position: showEditor };
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [, screen, key] = location.hash.match(/^#(game|review|position)\/(.*)$/) ?? [];
  try {
    await (SCREENS[screen] ?? showSetup)(signal, key);
    if (!signal.aborted) scrollTo(0, 0);
  } catch (error) {
    if (signal.aborted) return;
    put($("main"), h("p", { class: "setup" }, button("Try again", show, { id: "again" })));
    if (screen && error.status) await showSetup(signal).catch(() => {});
    complain(error);
    if (error.unanswered) setTimeout(() => signal.aborted || show(), 2000);
  }
}

for (const [id, property] of [["pace", "value"], ["forced", "checked"]]) {
  const control = $(`#${id}`);
  control[property] = JSON.parse(localStorage.getItem(id)) ?? control[property];
  control.addEventListener("change", () => localStorage.setItem(id, JSON.stringify(control[property])));
}
// A key that is held down would go on to press whatever gets the focus next.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);
addEventListener("click", ({ target }) => {
  const address = target.closest("a[href^='#']")?.hash;
  if (address === location.hash) goTo(address.slice(1));
});
addEventListener("hashchange", () => {
  complain(null);
  show();
});
show();
