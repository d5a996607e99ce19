// The form for a new game. The server says which games, options, seats and agents there are.

import { $, art, ask, complain, h, patiently, put } from "./page.js";

const NOTES = {
  accuracy: "a computer's chance of a right answer",
  answers: "how computers answer: by that chance, or for themselves; people always type",
};

export async function showSetup(signal) {
  const menu = await ask("menu");
  if (signal.aborted) return;
  const options = h("div", { class: "options" });
  const clock = h("div", { class: "options" });
  const seats = h("div", { class: "seats" });
  const players = h("select", { id: "players" }, [2, 3, 4].map((count) => h("option", { selected: count === menu.players }, count)));
  const begin = h("button", { class: "main", id: "begin" }, "Start the game");
  let game, readers, listing, listed, rows = [];

  const rules = () => ({
    game: game.name,
    players: Number(players.value),
    ...Object.fromEntries(readers.map(({ name, read }) => [name, read()])),
  });

  // A changed number is reported only as the next click begins, so nothing may be disabled or rebuilt without need.
  function listSeats() {
    const mine = ask("seats", { rules: rules() }).then((offer) => {
      if (mine !== listing || signal.aborted) return;
      complain(null);
      seats.ariaBusy = false;
      if (listed === (listed = JSON.stringify([game.name, offer]))) return;
      rows = offer.colors.map((color, seat) => seatRow(color, seat, offer, game, rows[seat]));
      put(seats, rows.map((row) => row.node));
    }).catch(complain);
    seats.ariaBusy = true;
    return (listing = mine);
  }

  function choose(chosen) {
    game = chosen;
    readers = game.options.map(optionRow);
    put(clock, readers.filter(({ name }) => name === "seconds").map(({ node }) => node));
    put(options, readers.filter(({ name }) => name !== "seconds").map(({ node }) => node));
    return listSeats();
  }

  const start = patiently(async () => {
    await listing;
    const { key } = await ask("games", { rules: rules(), seats: await Promise.all(rows.map((row) => row.read())) });
    location.hash = `game/${key}`;
  });
  const load = patiently(async ({ target }) => {
    const [file] = target.files;
    try {
      if (file) location.hash = `review/${(await ask("reviews", file)).key}`;
    } finally {
      target.value = "";
    }
  });
  players.addEventListener("change", listSeats);
  options.addEventListener("change", listSeats);
  const tiles = menu.games.map((each) =>
    h("label", { class: "tile" },
      h("input", { type: "radio", name: "game", value: each.name, checked: each.name === menu.game, onchange: () => choose(each) }),
      art(each.name === "card_revenge" ? "big-pawn" : each.name),
      h("strong", {}, each.title),
      h("small", {}, each.about)));
  put($("main"),
    h("form", { class: "setup", onsubmit: start },
      h("fieldset", { class: "tiles" }, h("legend", {}, "Game"), tiles),
      h("fieldset", {}, h("legend", {}, "Who plays"), h("label", {}, "Players ", players), seats, clock),
      h("details", {}, h("summary", {}, "Variants and house rules"), options),
      begin,
      h("label", { class: "load" }, "Or review a saved replay: ", h("input", { type: "file", id: "replay", accept: ".json", onchange: load }))));
  await choose(menu.games.find((each) => each.name === menu.game));
}

function optionRow({ name, help, value, choices }) {
  let control, read;
  if (choices) {
    control = h("select", { name }, choices.map((choice) => h("option", { selected: choice === value }, choice)));
    read = () => choices[control.selectedIndex];
  } else if (typeof value === "boolean") {
    control = h("input", { name, type: "checkbox", checked: value });
    read = () => control.checked;
  } else {
    control = h("input", { name, type: "number", value, step: "any", required: true });
    read = () => Number(control.value);
  }
  const note = NOTES[name] ?? help;
  return { name, read, node: h("label", {}, h("span", {}, name.replaceAll("_", " ")), control, h("small", {}, note)) };
}

function seatRow(color, seat, { agents, about }, game, earlier) {
  // Only a choice that was made by hand outlives a change of rules.
  const kept = earlier?.chosen();
  let chosen = kept === "" || agents.includes(kept) ? kept : undefined;
  const first = chosen ?? (seat ? agents[0] : "");
  const who = h("select", { id: `seat-${seat}`, "aria-label": `Who plays ${color}`, onchange: () => (chosen = who.value) },
    h("option", { value: "", selected: !first }, "a person"),
    agents.map((name) => h("option", { value: name, title: about[name], selected: name === first }, `computer: ${name}`)));
  const name = earlier?.name ?? h("input", { id: `name-${seat}`, maxlength: 40, placeholder: "name (optional)" });
  name.setAttribute("aria-label", `Name of ${color}`);
  const table = earlier?.table ?? h("input", { type: "file", id: `accuracy-${seat}`, accept: ".json" });
  const asks = game.name === "times_table";
  return {
    name, table, chosen: () => chosen,
    node: h("div", { class: "seat" }, h("span", {}, color.split("+").map((each) => art(`pawn-${each}`, each))), who, name,
      asks && h("details", {}, h("summary", {}, "saved facts"), h("label", {}, h("small", {}, "A computer in this seat then misses as that player did. "), table))),
    read: async () => ({ name: name.value, agent: who.value || null, accuracy: asks && table.files[0] ? await textOf(table.files[0]) : null }),
  };
}

// Unlike File.text, a FileReader heeds a UTF-16 byte-order mark.
const textOf = (file) =>
  new Promise((done, fail) => {
    const reader = Object.assign(new FileReader(), { onload: () => done(reader.result), onerror: () => fail(reader.error) });
    reader.readAsText(file.slice(0, 2e6));
  });
