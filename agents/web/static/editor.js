// Any position: place pawns and cards, see the ranked moves, copy the text, and play on.
// Clicks change a draft, which may be impossible for a while. The server reads its text, and says what is wrong.

import { hintList } from "./hints.js";
import { $, art, ask, button, h, patiently, put, sentence } from "./page.js";
import { Seats } from "./seats.js";
import { Stage, at, cardArt } from "./stage.js";

const UNKNOWN = "?";
const FALLBACK = { rules: { players: 2 } };
const short = (card) => card.replace("safety zone", "zone").replace(/^(\w)\w+ (?:(\d+)|(s)lide)$/, "$1$2$3");

export function textOf({ rules, turn, pawns, hands, top, discards, details }) {
  const onBoard = !rules.startsWith("card_revenge");
  const colors = Object.keys(pawns).map((color) => {
    const cards = hands[color].filter((card) => !onBoard || card !== UNKNOWN).map(short);
    const held = cards.length ? ["cards", ...cards] : onBoard ? [] : ["cards none"];
    return [color, ...pawns[color].filter((place) => place !== "start"), ...held].join(" ");
  });
  const heap = [...new Set(discards)].map((card) => [short(card), discards.filter((each) => each === card).length].join("*").replace(/\*1$/, ""));
  return [rules, ...colors, `${turn} to play`, top && `top ${short(top)}`, heap.length && `discards ${heap.join(" ")}`, ...details].filter(Boolean).join("; ");
}

export async function showEditor(signal, address) {
  const text = new URLSearchParams(`text=${address.replace(/[+&]/g, encodeURIComponent)}`).get("text");
  let problem;
  const position = await ask("positions", { position: text }).catch((error) => {
    if (error.status !== 400) throw error;
    problem = error;
    return ask("positions", FALLBACK);
  });
  if (signal.aborted) return;
  const editor = new Editor(signal);
  await editor.load(position);
  if (problem) editor.refuse(problem, text);
}

class Editor {
  constructor(signal) {
    Object.assign(this, { signal, seats: new Seats(), asked: 0 });
    this.board = h("div", { class: "left" });
    this.text = h("textarea", { id: "text", rows: 3, spellcheck: "false", "aria-label": "The position as text", onchange: () => this.read(), onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), this.text.blur()) });
    this.problem = h("p", { id: "problem", class: "note", role: "status" });
    this.hints = h("div", { id: "hints" });
    this.heaps = h("div", { class: "heaps" });
    this.palette = h("div", { class: "palette" });
    this.help = h("small");
    this.play = h("button", { class: "main", id: "begin" }, "Play on from here");
    const copy = patiently(async ({ target }) => {
      this.text.select();
      await navigator.clipboard.writeText(this.text.value);
      target.textContent = "Copied";
    });
    this.copy = button("Copy", copy, { id: "copy" });
    this.node = h("div", { class: "screen editor" }, this.board,
      h("aside", {},
        h("section", { class: "turn" }, this.help, this.heaps, this.palette),
        h("section", { class: "turn" }, h("h3", {}, "The best moves"), this.problem, this.hints),
        h("section", { class: "turn" }, h("h3", {}, "The position as text, to copy or to change"), h("div", { class: "head" }, this.text, this.copy)),
        h("form", { class: "turn", onsubmit: patiently(() => this.seats.begin({ position: this.text.value })) }, h("h3", {}, "Who plays on"), this.seats.node, this.play)));
  }

  async load({ draft, deck, scene, hand_size }) {
    if (this.scene?.game !== scene.game) put(this.board, (this.stage = await Stage.of(scene.game)).node);
    Object.assign(this, { draft, deck, scene, handSize: hand_size, heap: draft.turn, lifted: null });
    if (this.signal.aborted) return;
    if (!this.node.isConnected) put($("main"), this.node);
    this.changed();
    this.seats.show(await ask("seats", { position: textOf(draft) }));
  }

  async read() {
    const [text, mine] = [this.text.value, ++this.asked];
    await ask("positions", { position: text }).then((position) => mine === this.asked && this.load(position)).catch((error) => this.refuse(error, text));
  }

  refuse(error, text) {
    this.asked++;
    this.text.value = text;
    this.problem.textContent = `${sentence(error.message)}.`.replace(/([?.])\.$/, "$1");
    this.play.disabled = true;
    this.node.ariaBusy = false;
    put(this.hints);
    this.stage.advise([]);
  }

  async changed() {
    const [position, mine] = [textOf(this.draft), ++this.asked];
    const stale = () => mine !== this.asked || this.signal.aborted;
    this.text.value = position;
    this.copy.textContent = "Copy";
    this.node.ariaBusy = true;
    history.replaceState(null, "", `#position/${encodeURIComponent(position)}`);
    put(this.hints);
    this.stage.advise([]);
    this.draw();
    try {
      const { obstacle, over, scene } = await ask("positions", { position });
      if (stale()) return;
      this.scene = scene;
      this.drawBoard();
      this.play.disabled = over;
      this.problem.textContent = obstacle ? `${sentence(obstacle)}.` : "";
      const ranked = !obstacle && (await ask("hints", { position }));
      if (stale()) return;
      put(this.hints, ranked && hintList(ranked, ({ motions }) => this.stage.advise(motions)));
      this.node.ariaBusy = false;
    } catch (error) {
      if (!stale()) this.refuse(error, position);
    }
  }

  draw() {
    const focused = document.activeElement?.dataset.id;
    this.drawBoard();
    if (!this.stage.places) put(this.stage.lights);
    else put(this.stage.lights, this.stage.places.filter(({ color }) => !color || color in this.draft.pawns).map((spot) =>
      at(button("", () => this.touch(spot), { class: `light spot${spot.key === this.lifted?.key ? " picked" : ""}`, "data-id": spot.key, "aria-label": spot.key }), spot.at)));
    this.help.textContent = `${this.stage.places ? "Click a pawn, then where it should stand. " : ""}Click a card below to add it to the marked row, or in a row to take it out.`;
    put(this.heaps, Object.keys(this.draft.pawns).map((color) => this.playerRow(color)),
      !this.stage.places && this.heapRow("top", [this.draft.top].filter(Boolean), "Top card", this.directionBox()),
      this.heapRow("discards", this.draft.discards, "Discards"),
      h("div", { class: "details" }, this.draft.details.filter((detail) => detail !== "reversed").map((detail) =>
        button(`${detail} ✕`, () => this.dropDetails((each) => each === detail), { title: "Leave this out" }))));
    const unknown = !this.stage.places && this.heap in this.draft.hands ? [UNKNOWN] : [];
    put(this.palette, [...this.deck, ...unknown].map((card) => this.cardButton(card, "add", () => this.add(card))));
    [...this.node.querySelectorAll("[data-id]")].find(({ dataset }) => dataset.id === focused)?.focus({ preventScroll: true });
  }

  drawBoard() {
    const { pawns, top, details } = this.draft;
    const standing = this.stage.places?.flatMap(({ key, color: owner, place, slots }) =>
      Object.keys(pawns).filter((color) => !owner || color === owner).flatMap((color) =>
        pawns[color].filter((each) => each === place).map((_, slot) =>
          ({ color, place: key, at: slots[slot], waiting: details.some((each) => each.startsWith(`waiting ${color}`) && each.includes(place)) }))));
    this.stage.draw({ ...this.scene, pawns: standing, top, direction: details.includes("reversed") ? "anticlockwise" : "clockwise" });
  }

  playerRow(color) {
    const { turn, hands, pawns } = this.draft;
    const mover = h("label", {}, h("input", { type: "radio", name: "turn", value: color, checked: color === turn, "data-id": `turn ${color}`, onchange: () => this.setTurn(color) }), " to play");
    const atHome = pawns[color].filter((place) => place === "home").length;
    const home = !this.stage.places && h("select", { "aria-label": `${color}'s pawns in Home`, "data-id": `home ${color}`, onchange: ({ target }) => this.setHome(color, target.selectedIndex) },
      [0, 1, 2, 3].map((count) => h("option", { selected: count === atHome }, `${count} Home`)));
    return this.heapRow(color, this.handOf(color, hands[color]), [art(`pawn-${color}`), color], mover, home);
  }

  // On the board, the rules say how many cards a colour holds.
  handOf(color, cards) {
    if (this.handSize == null) return cards;
    const size = this.handSize ? cards.length : Number(color === this.draft.turn);
    const known = cards.filter((card) => card !== UNKNOWN);
    return [...known, ...Array(Math.max(size - known.length, 0)).fill(UNKNOWN)].slice(0, size);
  }

  heapRow(heap, cards, title, ...controls) {
    const mark = () => ((this.heap = heap), this.draw());
    const holdsNone = this.handSize === 0 && heap in this.draft.hands && heap !== this.draft.turn;
    return h("div", { class: `heap${heap === this.heap ? " marked" : ""}`, "data-heap": heap },
      button(title, mark, { class: "name", "data-id": `heap ${heap}`, "aria-pressed": String(heap === this.heap), disabled: holdsNone }), controls,
      h("div", { class: "peek" }, cards.map((card, index) => this.cardButton(card, `remove ${heap}`, () => this.remove(heap, cards, index)))));
  }

  directionBox() {
    const onchange = ({ target }) => (target.checked ? (this.draft.details.push("reversed"), this.changed()) : this.dropDetails((each) => each === "reversed"));
    return h("label", {}, h("input", { type: "checkbox", checked: this.draft.details.includes("reversed"), "data-id": "reversed", onchange }), " anticlockwise");
  }

  cardButton(card, deed, onclick) {
    return button(card === UNKNOWN ? art("card-back", "an unknown card") : cardArt(this.scene, card), onclick, { class: "card", "data-id": `${deed} ${card}` });
  }

  // The first click lifts a pawn, and the second puts it down. One that stood there goes to its Start.
  touch({ key, color: owner, place }) {
    const { pawns } = this.draft;
    const there = Object.keys(pawns).find((color) => (!owner || color === owner) && pawns[color].includes(place));
    const { lifted } = this;
    const shift = (color, from, to) => (pawns[color][pawns[color].indexOf(from)] = to);
    if (!lifted || key === lifted.key || (owner && owner !== lifted.color)) {
      this.lifted = there && key !== lifted?.key ? { key, place, color: there } : null;
      return this.draw();
    }
    if (there && !["start", "home"].includes(place)) shift(there, place, "start");
    shift(lifted.color, lifted.place, place);
    this.lifted = null;
    this.changed();
  }

  add(card) {
    const { draft, heap } = this;
    if (heap === "top") draft.top = card;
    else if (heap === "discards") draft.discards.push(card);
    else {
      // It takes the place of an unknown card. A hand on the board cannot grow, so there the oldest makes room.
      const hand = this.handOf(heap, draft.hands[heap]);
      const free = card === UNKNOWN ? -1 : hand.indexOf(UNKNOWN);
      draft.hands[heap] = free >= 0 ? hand.with(free, card) : [...hand.slice(this.handSize == null ? 0 : 1), card];
    }
    this.changed();
  }

  remove(heap, cards, index) {
    const { draft } = this;
    this.heap = heap;
    if (heap === "top") draft.top = null;
    else if (heap === "discards") draft.discards.splice(index, 1);
    else draft.hands[heap] = this.handSize == null ? cards.toSpliced(index, 1) : cards.with(index, UNKNOWN);
    this.dropDetails((each) => each.includes(` knows ${heap} `));
  }

  setTurn(color) {
    const { draft } = this;
    // Without hands, the card that was drawn goes along.
    if (this.handSize === 0) [draft.hands[draft.turn], draft.hands[color]] = [[], draft.hands[draft.turn]];
    this.heap = draft.turn = color;
    this.changed();
  }

  setHome(color, count) {
    this.draft.pawns[color] = Array(count).fill("home");
    this.changed();
  }

  dropDetails(unwanted) {
    this.draft.details = this.draft.details.filter((each) => !unwanted(each));
    this.changed();
  }
}
