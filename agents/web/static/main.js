// The address names the screen, so that a reload comes back to it.

import { showGame } from "./game.js";
import { $, complain } from "./page.js";
import { showReview } from "./review.js";
import { showSetup } from "./setup.js";

let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [, screen, key] = location.hash.match(/^#(game|review)\/(\w+)$/) ?? [];
  complain(null);
  try {
    await ({ game: showGame, review: showReview }[screen] ?? showSetup)(signal, key);
  } catch (error) {
    if (signal.aborted) return;
    if (screen && error.status === 404) await showSetup(signal);
    complain(error);
  }
}

for (const [id, property] of [["pace", "value"], ["forced", "checked"]]) {
  const control = $(`#${id}`);
  control[property] = JSON.parse(localStorage.getItem(id)) ?? control[property];
  control.addEventListener("change", () => localStorage.setItem(id, JSON.stringify(control[property])));
}
addEventListener("hashchange", show);
show();
