// The start page: the form for a new game, and the games that are kept. The server says what there is to choose.

import { textOf } from "./draft.js";
import { $, art, ask, button, complain, goTo, h, patiently, put } from "./page.js";
import { Seats } from "./seats.js";
import { tableList } from "./tables.js";

const NOTES = {
  accuracy: "a computer's chance of a right answer",
  answers: "how computers answer: by that chance, or for themselves; people always type",
};
const PICTURES = {
  classic: ["small-classic"],
  adult: ["card-7", "card-11", "card-sorry"],
  teams: ["pawn-red", "pawn-yellow"],
  times_table: ["small-times_table"],
  card_revenge: ["big-pawn"],
};

// The last settings, unless the server has since been started with other rules or agents.
function remembered({ command }) {
  const last = JSON.parse(localStorage.getItem("form"));
  return last?.command === command ? last : { seats: last?.seats.map(({ name }) => ({ name })) };
}

export async function showSetup(signal) {
  const [menu, kept] = await Promise.all([ask("menu"), ask("games")]);
  if (signal.aborted) return;
  const last = { game: menu.game, players: menu.players, options: {}, ...remembered(menu) };
  const [options, clock, changed] = [h("div", { class: "options" }), h("div", { class: "options" }), h("small", { id: "changed" })];
  const seats = new Seats(last.seats);
  const players = h("select", { id: "players" }, [2, 3, 4].map((count) => h("option", { selected: count === last.players }, count)));
  let game, readers, listing;

  const values = (rows) => Object.fromEntries(rows.map(({ name, read }) => [name, read()]));
  const rules = () => ({ game: game.game, players: Number(players.value), ...values(readers) });

  // The browser would say nothing of a blank field in the closed list of variants.
  function filledRules() {
    const blank = readers.find(({ node }) => node.querySelector(":invalid"));
    if (!blank) return rules();
    blank.node.closest("details")?.setAttribute("open", "");
    blank.node.control.focus();
    throw new Error(`Give a number for “${blank.name.replaceAll("_", " ")}”.`);
  }

  function remember() {
    const own = values(readers.filter(({ read, usual }) => read() !== usual && read() !== null));
    last.options[game.name] = own;
    changed.textContent = Object.keys(own).length ? ` (changed: ${Object.keys(own).join(", ").replaceAll("_", " ")})` : "";
    localStorage.setItem("form", JSON.stringify({ ...last, command: menu.command, game: game.name, players: Number(players.value), seats: seats.preferences }));
  }

  function listSeats() {
    const filled = Object.fromEntries(Object.entries(rules()).filter(([, value]) => value !== null));
    const mine = ask("seats", { rules: filled }).then((offer) => {
      if (mine !== listing || signal.aborted) return;
      complain(null);
      seats.show(offer);
      seats.node.ariaBusy = false;
    }).catch((error) => mine === listing && !signal.aborted && complain(error));
    seats.node.ariaBusy = true;
    return (listing = mine);
  }

  function choose(chosen) {
    game = chosen;
    readers = game.options.map((option) => optionRow(option, last.options[game.name]?.[option.name]));
    put(clock, readers.filter(({ name }) => name === "seconds").map(({ node }) => node));
    put(options, readers.filter(({ name }) => name !== "seconds").map(({ node }) => node));
    remember();
    return listSeats();
  }

  const start = patiently(async () => {
    await listing;
    filledRules();
    if (seats.node.ariaBusy === "true") await listSeats();
    if (seats.node.ariaBusy !== "true") await seats.begin({ rules: rules() });
  });
  const edit = patiently(async () => {
    goTo(`position/${encodeURIComponent(textOf((await ask("positions", { rules: filledRules() })).draft))}`);
  });
  const load = patiently(async ({ target }) => {
    const [file] = target.files;
    try {
      if (file) goTo(`review/${(await ask("reviews", file)).key}`);
    } finally {
      target.value = "";
    }
  });
  const reset = () => {
    delete last.options[game.name];
    choose(game);
  };
  players.addEventListener("change", listSeats);
  options.addEventListener("change", listSeats);
  const tiles = menu.games.map((each) =>
    h("label", { class: "tile" },
      h("input", { type: "radio", name: "game", value: each.name, checked: each.name === last.game, onchange: () => choose(each) }),
      h("span", { class: `picture ${each.name}` }, PICTURES[each.name].map((name) => art(name))),
      h("strong", {}, each.title),
      h("small", {}, each.about)));
  put($("main"),
    h("form", { class: "setup", novalidate: true, onsubmit: start, onchange: remember },
      h("fieldset", { class: "tiles" }, h("legend", {}, "Game"), tiles),
      h("fieldset", {}, h("legend", {}, "Who plays"), h("label", {}, "Players ", players), seats.node, clock),
      h("details", {}, h("summary", {}, "Variants and house rules", changed), options, button("Back to the usual rules", reset, { id: "usual" })),
      h("div", { class: "buttons wide" }, h("button", { class: "main", id: "begin" }, "Start the game"), button("Ask about a position", edit, { id: "edit" })),
      h("label", { class: "load" }, "Or review a saved replay: ", h("input", { type: "file", id: "replay", accept: ".json", onchange: load }))),
    tableList(kept));
  scrollTo(0, 0);
  await choose(menu.games.find((each) => each.name === last.game));
}

function optionRow({ name, help, value: usual, choices }, value = usual) {
  let control, read;
  if (choices) {
    control = h("select", { name }, choices.map((choice) => h("option", { selected: choice === value }, choice)));
    read = () => choices[control.selectedIndex];
  } else if (typeof usual === "boolean") {
    control = h("input", { name, type: "checkbox", checked: value });
    read = () => control.checked;
  } else {
    control = h("input", { name, type: "number", value, step: "any", required: true });
    read = () => (control.value ? Number(control.value) : null);
  }
  const note = NOTES[name] ?? help;
  return { name, read, usual, node: h("label", {}, h("span", {}, name.replaceAll("_", " ")), control, h("small", {}, note)) };
}
