// Who plays each colour: on the form, and when play goes on from the editor.

import { art, ask, goTo, h, put, sentence } from "./page.js";

export class Seats {
  // `preferences` has each seat's {agent, name} from an earlier time. An agent "" is a person.
  constructor(preferences = []) {
    this.node = h("div", { class: "seats" });
    this.note = h("small", { class: "note", role: "status" });
    this.rows = [0, 1, 2, 3].map((seat) => new Row(seat, preferences[seat] ?? {}));
    this.node.addEventListener("change", () => this.tellRemarks());
    this.count = 0;
  }

  get preferences() {
    return this.rows.map(({ preferred, name }) => ({ agent: preferred, name: name.value }));
  }

  // A changed number is reported only as the next click begins, so nothing may be rebuilt without need.
  show(offer) {
    if (this.shown === (this.shown = JSON.stringify(offer))) return;
    this.count = offer.colors.length;
    put(this.node, offer.colors.map((color, seat) => this.rows[seat].show(color, offer)), this.note);
    this.tellRemarks();
  }

  tellRemarks() {
    this.note.textContent = [...new Set(this.rows.slice(0, this.count).map(({ remark }) => remark))].filter(Boolean).join(" ");
  }

  // `game` is {rules} or {position}.
  async begin(game) {
    const seats = await Promise.all(this.rows.slice(0, this.count).map((row) => row.read()));
    const { key, notes } = await ask("games", { ...game, seats });
    sessionStorage.setItem(`notes ${key}`, notes.map((note) => `${sentence(note)}.`).join(" "));
    goTo(`game/${key}`);
  }
}

class Row {
  constructor(seat, { agent, name }) {
    Object.assign(this, { seat, preferred: agent });
    this.who = h("select", { id: `seat-${seat}`, onchange: () => this.choose(this.who.value) });
    this.name = h("input", { id: `name-${seat}`, maxlength: 40, placeholder: "name", value: name });
    this.file = h("input", { type: "file", id: `accuracy-${seat}`, accept: ".json" });
    this.facts = h("details", {}, h("summary", {}, "saved facts"), h("label", {}, h("small", {}, "This computer then misses as that player did. "), this.file));
  }

  show(color, offer) {
    this.offer = offer;
    this.who.ariaLabel = `Who plays ${color}`;
    this.name.ariaLabel = `Name of ${color}`;
    put(this.who, h("option", { value: "" }, "a person"),
      offer.agents.map((name) => h("option", { value: name, title: offer.about[name] ?? name }, `computer: ${offer.names[name]}`)));
    this.choose(this.preferred);
    return h("div", { class: "seat" }, h("span", {}, color.split("+").map((each) => art(`pawn-${each}`, each))), this.who, this.name, this.facts);
  }

  // A preferred agent that the rules do not allow is told, and comes back when they do.
  choose(preferred) {
    const { agents, best, names, notes, unfit, usual, game } = this.offer;
    const wanted = preferred ?? (this.seat ? usual : "");
    const fits = wanted === "" || agents.includes(wanted);
    this.preferred = preferred;
    this.who.value = fits ? wanted : best;
    if (fits) this.remark = notes[wanted] && `${names[wanted]} ${notes[wanted]}`;
    else this.remark = `${names[wanted] ?? wanted} cannot play here, so ${best} plays instead: ${unfit[wanted] ?? "it was not named when sorry play was started"}.`;
    this.name.hidden = Boolean(this.who.value);
    this.facts.hidden = game !== "times_table" || !this.who.value;
  }

  async read() {
    const [file] = this.facts.hidden ? [] : this.file.files;
    return { name: this.name.hidden ? "" : this.name.value, agent: this.who.value || null, accuracy: file ? await textOf(file) : null };
  }
}

// Unlike File.text, a FileReader heeds a UTF-16 byte-order mark.
const textOf = (file) =>
  new Promise((done, fail) => {
    const reader = Object.assign(new FileReader(), { onload: () => done(reader.result), onerror: () => fail(reader.error) });
    reader.readAsText(file.slice(0, 2e6));
  });
