// Any position: place pawns and cards, see the ranked moves, copy the text, and play on.
// The draft may be impossible for a while. The server reads its text, and says what is wrong.

import { withArrows } from "./arrows.js";
import { Draft, UNKNOWN, keepKnown } from "./draft.js";
import { hintList } from "./hints.js";
import { $, art, ask, button, h, patiently, put, sentence } from "./page.js";
import { Seats } from "./seats.js";
import { Stage, at, cardArt } from "./stage.js";

const [AFTER_TYPING, RETRY] = [300, 2000]; // milliseconds
const without = (list, unwanted) => list.filter((each) => each !== unwanted);

export async function showEditor(signal, address) {
  const editor = new Editor(signal, new URLSearchParams(`text=${address.replace(/[+&]/g, encodeURIComponent)}`).get("text"));
  put($("main"), editor.node);
  editor.refresh();
}

class Editor {
  constructor(signal, text) {
    Object.assign(this, { signal, draft: new Draft(text), seats: new Seats(), asked: 0 });
    this.board = h("div", { class: "left" });
    this.text = h("textarea", { id: "text", rows: 3, spellcheck: "false", "aria-label": "The position as text", oninput: (event) => this.typed(event) });
    this.problem = h("p", { id: "problem", class: "note", role: "status" });
    this.doubts = h("div", { id: "doubts" });
    this.hints = h("div", { id: "hints" });
    this.heaps = h("div", { class: "heaps" });
    this.palette = h("div", { class: "palette", role: "group", "aria-label": "Cards to add" });
    this.help = h("small");
    const copy = patiently(async ({ target }) => {
      this.text.select();
      await navigator.clipboard.writeText(this.draft.text);
      target.textContent = "Copied";
    });
    this.copy = button("Copy", copy, { id: "copy" });
    [this.undo, this.redo] = ["Undo", "Redo"].map((words) => {
      const id = words.toLowerCase();
      return button(words, () => (this.draft[id](), this.refresh()), { id });
    });
    this.node = h("div", { class: "screen editor" }, this.board,
      h("aside", {},
        h("section", { class: "turn cards" }, this.help, this.heaps, this.palette),
        h("section", { class: "turn best" }, h("div", { class: "head" }, h("h3", {}, "The best moves"), this.undo, this.redo), this.problem, this.doubts, this.hints),
        h("section", { class: "turn" }, h("h3", {}, "The position as text, to copy or to change"), h("div", { class: "head" }, this.text, this.copy)),
        h("form", { class: "turn", onsubmit: patiently(() => this.playOn()) },
          h("h3", {}, "Who plays on"), this.seats.node, h("button", { class: "main", id: "begin" }, "Play on from here"))));
    addEventListener("keydown", (event) => this.press(event), { signal });
    signal.addEventListener("abort", () => clearTimeout(this.timer));
  }

  press(event) {
    if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z" || event.target.matches("input:not([type])")) return;
    event.preventDefault();
    (event.shiftKey ? this.redo : this.undo).click();
  }

  typed({ inputType }) {
    this.draft.type(this.text.value, inputType === "insertFromPaste");
    this.clear();
    this.timer = setTimeout(() => this.refresh(), AFTER_TYPING);
  }

  // Every click comes through here. It waits for a typed text to be read, and never overwrites one that is refused.
  async withParts(work) {
    if (!this.draft.parts) await (this.timer ? this.refresh() : this.reading);
    if (this.signal.aborted) return;
    if (this.draft.parts) return work();
    this.problem.textContent = `${this.refusal ?? ""} Mend the text first${this.undo.disabled ? "" : ", or press Undo"}.`;
    this.problem.scrollIntoView({ block: "nearest" });
  }

  edit(change) {
    return this.withParts(() => (this.draft.change(change), this.refresh()));
  }

  async playOn() {
    const position = this.draft.text;
    this.seats.show(await ask("seats", { position }));
    await this.seats.begin({ position });
  }

  // Takes away what was said of an earlier text, and makes answers that are on their way stale.
  clear() {
    this.asked++;
    this.timer = clearTimeout(this.timer);
    this.copy.textContent = "Copy";
    this.undo.disabled = !this.draft.earlier.length;
    this.redo.disabled = !this.draft.undone.length;
    this.node.ariaBusy = true;
    put(this.hints);
    put(this.doubts);
    this.stage?.advise([]);
  }

  // Shows the draft, and asks the server about it. The promise is kept once the text has been read.
  refresh() {
    this.clear();
    const [mine, position] = [this.asked, this.draft.text];
    const fresh = () => mine === this.asked && !this.signal.aborted;
    if (this.text.value !== position) this.text.value = position;
    if (this.draft.parts?.rules === this.game?.draft.rules) this.draw();
    this.reading = this.read(position, fresh).catch((error) => this.fail(error, fresh));
    this.reading.then((ranks) => ranks && this.rank(position, fresh)).catch((error) => this.fail(error, fresh));
    return this.reading;
  }

  // Returns whether its moves can be ranked.
  async read(position, fresh) {
    let refusal;
    const game = await ask("positions", { position }).catch((error) => {
      if (error.status !== 400) throw error;
      refusal = error;
      return ask("positions", { position, rules_only: true }).catch(() => this.game);
    });
    const stage = game && game.scene.game !== this.game?.scene.game ? await Stage.of(game.scene.game) : this.stage;
    if (!fresh()) return false;
    if (stage !== this.stage) put(this.board, stage.node);
    Object.assign(this, { game, stage });
    if (!refusal && !this.draft.parts) this.draft.wasRead(game.draft);
    this.draw();
    if (refusal) throw refusal;
    this.tell(game.obstacle);
    put(this.doubts, game.doubts.map(({ words, offer, mend }) =>
      h("p", { class: "note" }, words, " ", button(offer, () => this.edit((parts) => Object.assign(parts, mend))))));
    ask("seats", { position }).then((offer) => fresh() && this.seats.show(offer), () => {}); // Playing on asks again.
    this.node.ariaBusy = !game.obstacle;
    return !game.obstacle;
  }

  async rank(position, fresh) {
    const ranked = await ask("hints", { position });
    if (!fresh()) return;
    put(this.hints, hintList(ranked, ({ motions }) => this.stage.advise(motions)));
    this.node.ariaBusy = false;
  }

  fail(error, fresh) {
    if (!fresh()) return;
    this.tell(error.message);
    // On a small screen, a faded table would be all that is seen of a text that is refused.
    if (error.status && !this.draft.parts && document.activeElement !== this.text) this.problem.scrollIntoView({ block: "center" });
    if (error.unanswered) this.timer = setTimeout(() => this.refresh(), RETRY);
    else this.node.ariaBusy = false;
  }

  tell(words) {
    this.problem.textContent = this.refusal = words ? `${sentence(words)}.`.replace(/([?.])\.$/, "$1") : "";
  }

  // For a text that cannot be drawn, it shows that game's empty table, faded.
  draw() {
    if (!this.game) return;
    const [focused, { places }] = [document.activeElement?.dataset.id, this.stage];
    const parts = this.draft.parts ?? this.game.draft;
    this.node.classList.toggle("unread", !this.draft.parts);
    if (!(this.heap in parts.hands) && this.heap !== "discards" && (this.heap !== "top" || places)) this.heap = null;
    this.drawBoard(parts);
    put(this.stage.lights, places?.filter(({ color }) => !color || color in parts.pawns).map((spot) => {
      const look = `light spot${spot.key === this.lifted?.key ? " picked" : ""}`;
      return at(button("", () => this.withParts(() => this.touch(spot)), { class: look, "data-id": spot.key, "aria-label": spot.key }), spot.at);
    }));
    this.help.textContent = `${places ? "Click a pawn, then where it should stand. " : ""}Click a card below to add it to the marked row, or in a row to take it out. By keyboard, use the arrows and Enter.`;
    put(this.heaps, Object.keys(parts.pawns).map((color) => this.playerRow(parts, color)),
      !places && this.heapRow(parts, "top", "Top card", this.directionBox(parts)),
      this.heapRow(parts, "discards", "Discards"),
      h("div", { class: "details" }, without(parts.details, "reversed").map((detail) =>
        button(`${detail} ✕`, () => this.edit((own) => (own.details = without(own.details, detail))), { title: "Leave this out" }))));
    const unknown = !places && this.marked(parts) in parts.hands ? [UNKNOWN] : [];
    put(this.palette, [...this.game.deck, ...unknown].map((card) => this.cardButton(card, "add", (own) => this.add(own, card))));
    withArrows(this.stage.lights, "board");
    withArrows(this.palette, "palette");
    [...this.node.querySelectorAll("[data-id]")].find(({ dataset }) => dataset.id === focused)?.focus({ preventScroll: true });
  }

  drawBoard({ pawns, top, details }) {
    const standing = this.stage.places?.flatMap(({ key, color: owner, place, slots }) =>
      Object.keys(pawns).filter((color) => !owner || color === owner).flatMap((color) =>
        pawns[color].filter((each) => each === place).map((_, slot) =>
          ({ color, place: key, at: slots[slot], waiting: details.some((each) => each.startsWith(`waiting ${color}`) && each.includes(place)) }))));
    this.stage.draw({ ...this.game.scene, pawns: standing, top, direction: details.includes("reversed") ? "anticlockwise" : "clockwise" });
  }

  playerRow(parts, color) {
    const setTurn = () => this.edit((own) => this.setTurn(own, color));
    const mover = h("label", {}, h("input", { type: "radio", name: "turn", value: color, checked: color === parts.turn, "data-id": `turn ${color}`, onchange: setTurn }), " to play");
    const atHome = parts.pawns[color].filter((place) => place === "home").length;
    const setHome = ({ target }) => this.edit((own) => (own.pawns[color] = Array(target.selectedIndex).fill("home")));
    const home = !this.stage.places && h("select", { "aria-label": `${color}'s pawns in Home`, "data-id": `home ${color}`, onchange: setHome },
      [0, 1, 2, 3].map((count) => h("option", { selected: count === atHome }, `${count} Home`)));
    return this.heapRow(parts, color, [art(`pawn-${color}`), color], mover, home);
  }

  // The row that gets the next card.
  marked(parts) {
    return this.heap && !this.holdsNone(parts, this.heap) ? this.heap : parts.turn;
  }

  holdsNone(parts, heap) {
    return this.game.hand_size === 0 && heap in parts.hands && heap !== parts.turn;
  }

  // On the board, the rules say how many cards a colour holds.
  cardsIn(parts, heap) {
    const cards = { top: [parts.top].filter(Boolean), discards: parts.discards, ...parts.hands }[heap] ?? [];
    if (this.game.hand_size == null || !(heap in parts.hands)) return cards;
    const size = this.game.hand_size ? cards.length : Number(heap === parts.turn);
    return [...without(cards, UNKNOWN), ...Array(size).fill(UNKNOWN)].slice(0, size);
  }

  heapRow(parts, heap, title, ...controls) {
    const [mark, isMarked] = [() => ((this.heap = heap), this.draw()), heap === this.marked(parts)];
    const cards = this.cardsIn(parts, heap).map((card) => this.cardButton(card, `remove ${heap}`, (own) => this.remove(own, heap, card)));
    return h("div", { class: `heap${isMarked ? " marked" : ""}`, "data-heap": heap },
      button(title, mark, { class: "name", "data-id": `heap ${heap}`, "aria-pressed": String(isMarked), disabled: this.holdsNone(parts, heap) }), controls,
      withArrows(h("div", { class: "peek" }, cards), heap));
  }

  directionBox({ details }) {
    const onchange = ({ target }) => this.edit((own) => (own.details = [...without(own.details, "reversed"), ...(target.checked ? ["reversed"] : [])]));
    return h("label", {}, h("input", { type: "checkbox", checked: details.includes("reversed"), "data-id": "reversed", onchange }), " anticlockwise");
  }

  // A click on a card of the game that was shown before a paste means nothing in the pasted one.
  cardButton(card, deed, change) {
    const { scene } = this.game;
    const onclick = () => this.withParts(() => scene.game === this.game.scene.game && this.edit(change));
    return button(card === UNKNOWN ? art("card-back", "an unknown card") : cardArt(scene, card), onclick, { class: "card", "data-id": `${deed} ${card}` });
  }

  // The first click lifts a pawn, and the second puts it down. One that stood there goes to its Start.
  touch({ key, color: owner, place }) {
    const { pawns } = this.draft.parts;
    const there = Object.keys(pawns).find((color) => (!owner || color === owner) && pawns[color].includes(place));
    const lifted = pawns[this.lifted?.color]?.includes(this.lifted.place) && this.lifted;
    if (!lifted || key === lifted.key || (owner && owner !== lifted.color)) {
      this.lifted = there && key !== lifted?.key ? { key, place, color: there } : null;
      return this.draw();
    }
    this.lifted = null;
    this.edit((own) => {
      const shift = (color, from, to) => (own.pawns[color][own.pawns[color].indexOf(from)] = to);
      if (there && !["start", "home"].includes(place)) shift(there, place, "start");
      shift(lifted.color, lifted.place, place);
    });
  }

  add(parts, card) {
    const heap = this.marked(parts);
    if (heap === "top") parts.top = card;
    else if (heap === "discards") parts.discards.push(card);
    else {
      // It takes the place of an unknown card. A hand on the board cannot grow, so there the oldest makes room.
      const hand = this.cardsIn(parts, heap);
      const free = card === UNKNOWN ? -1 : hand.indexOf(UNKNOWN);
      parts.hands[heap] = free >= 0 ? hand.with(free, card) : [...hand.slice(this.game.hand_size == null ? 0 : 1), card];
    }
  }

  remove(parts, heap, card) {
    const cards = this.cardsIn(parts, heap);
    const index = cards.indexOf(card);
    if (index < 0) return;
    this.heap = heap;
    if (heap === "top") parts.top = null;
    else if (heap === "discards") parts.discards.splice(index, 1);
    else {
      parts.hands[heap] = this.game.hand_size == null ? cards.toSpliced(index, 1) : cards.with(index, UNKNOWN);
      keepKnown(parts, heap);
    }
  }

  setTurn(parts, color) {
    if (!(color in parts.hands) || color === parts.turn) return;
    // Without hands, the card that was drawn goes along.
    if (this.game.hand_size === 0) [parts.hands[parts.turn], parts.hands[color]] = [[], parts.hands[parts.turn]];
    this.heap = parts.turn = color;
  }
}
