// A game in play. The screen follows the server, whichever tab moves the game on.

import { Choices } from "./choices.js";
import { HandOver } from "./handover.js";
import { hintList } from "./hints.js";
import { $, ask, button, complain, download, goTo, h, pace, patiently, pause, put } from "./page.js";
import { factList, questionForm, signed } from "./questions.js";
import { Stage, playerRows } from "./stage.js";

const LOOK_EVERY = 1000; // milliseconds
const logRows = (lines) => lines.toReversed().map((line) => h("li", {}, signed(line)));

export async function showGame(signal, key) {
  const id = Math.random().toString(36).slice(2); // The server sends a hand only to the screen that asked to see it.
  const view = await ask(`games/${key}?screen=${id}`);
  const stage = await Stage.of(view.scene.game);
  if (!signal.aborted) new Screen(signal, key, id, stage).show(view);
}

class Screen {
  constructor(signal, key, id, stage) {
    Object.assign(this, { signal, key, id, stage, busy: false });
    this.players = h("ul", { class: "players" });
    this.verdict = h("p", { id: "verdict", hidden: true });
    this.warning = h("p", { id: "warning", class: "miss", role: "alert", hidden: true });
    this.turn = h("section", { class: "turn", id: "turn" });
    this.hints = h("div", { id: "hints" });
    this.factRows = h("div", { class: "turn" });
    this.facts = h("details", { id: "facts" }, h("summary", {}, "Missed facts"), this.factRows);
    this.log = h("ol", { class: "log", id: "log", "aria-label": "What happened, newest first" });
    this.spoken = h("p", { class: "unseen", "aria-live": "polite" });
    this.notes = h("p", { id: "notes", class: "note" });
    this.node = h("div", { class: "screen game" }, stage.node,
      h("aside", {}, this.players, this.turn, this.verdict, this.hints, this.warning, this.notes, this.facts, this.log, this.spoken));
    put($("main"), this.node);
    this.handOver = new HandOver(this.node, stage, signal);
    // While the clock runs, the keyboard stays with the answer.
    this.node.addEventListener("mousedown", (event) => {
      if (this.view.awaits !== "answer" || event.target.id === "answer") return;
      event.preventDefault();
      $("#answer").focus();
    });
    addEventListener("keydown", (event) => this.press(event), { signal });
    // A browser may keep the page as it is for its Back button. It comes back as a new screen, with no hand shown.
    addEventListener("pagehide", () => this.node.remove(), { signal });
    addEventListener("pageshow", ({ persisted }) => persisted && goTo(`game/${key}`), { signal });
    $("#forced").addEventListener("change", () => !this.busy && this.goOn(), { signal });
    const looking = setInterval(() => this.look(), LOOK_EVERY);
    signal.addEventListener("abort", () => [this.timer, looking].forEach(clearTimeout));
  }

  ask(verb, number) {
    return ask(`games/${this.key}/${verb}?screen=${this.id}`, { version: this.view.version, number });
  }

  // The view, or null if the one that is shown still holds.
  async newer() {
    const view = await ask(`games/${this.key}?since=${this.view.version}&screen=${this.id}`);
    return view.scene ? view : null;
  }

  // Catches up with other tabs, and with a server that was away.
  async look() {
    if (this.busy || this.looking) return;
    const shown = this.view;
    this.looking = true;
    try {
      const view = await this.newer();
      if (this.busy || shown !== this.view) return;
      if (this.cutOff || view) await this.change(async () => view ?? shown);
    } catch (error) {
      if (this.signal.aborted) return;
      this.cutOff = true;
      complain(error);
    } finally {
      this.looking = false;
    }
  }

  send(verb, number) {
    if (["move", "roll"].includes(verb)) this.verdict.hidden = true;
    const click = () => this.ask(verb, number);
    return this.change(() => click().catch(async (error) => {
      if (error.status !== 409 && !error.unanswered) throw error;
      // Another tab was quicker, or the click or its reply was lost. The version keeps a click from counting twice.
      return (await this.newer()) ?? click();
    }), verb !== "advance");
  }

  // Shows the view that `fetched` gives, after what led to it.
  async change(fetched, byClick = false) {
    if (this.busy || this.signal.aborted) return;
    this.busy = true;
    clearTimeout(this.timer);
    delete this.node.dataset.awaits;
    if (byClick || this.cutOff) complain(null);
    this.cutOff = false;
    put(this.stage.lights);
    this.closeHints();
    for (const control of this.node.querySelectorAll("#turn button:not(#random), #turn input, .big-pawn, .take-over")) control.disabled = true;
    let view = this.view, failure;
    try {
      view = await fetched();
      for (const news of view === this.view ? [] : view.news) await this.tell(view, news);
    } catch (error) {
      failure = error;
    }
    this.busy = false;
    if (this.signal.aborted) return;
    this.show(view, !byClick && view !== this.view && this.view.awaits === "answer");
    if (!failure) return;
    clearTimeout(this.timer);
    this.cutOff = failure.unanswered;
    complain(failure);
    this.turn.append(button("Try again", () => this.change(async () => (await this.newer()) ?? this.view, true), { id: "again" }));
    if (view.awaits === "agent" && !failure.unanswered && !$("#random")) this.turn.append(this.randomButton());
  }

  async tell(view, news) {
    this.spoken.textContent = news.lines.join(". ");
    this.log.prepend(...logRows(news.lines));
    if (news.verdict) Object.assign(this.verdict, { hidden: false, className: news.verdict, textContent: signed(news.lines.join(". ")) });
    await this.stage.animate(view.scene, news);
    if (news.verdict || news.order) await pause(news.order ? 1400 : 900);
    else if (news !== view.news.at(-1)) await pause(400);
  }

  // `interrupted`: the question was taken away from someone who may still be typing or about to click.
  show(view, interrupted = false) {
    const earlier = this.view;
    if (view !== earlier && view.question) this.deadline = performance.now() + 1000 * view.question.left;
    this.view = view;
    this.choices = new Choices(view, this.stage, (action) => this.send("move", action), () => this.offer());
    this.stage.draw(view.scene);
    put(this.players, playerRows(view.scene, view.awaits === "over"));
    put(this.log, logRows(view.log));
    Object.assign(this.warning, { hidden: !view.warning, textContent: view.warning });
    if (JSON.stringify(view.facts) !== JSON.stringify(earlier?.facts)) put(this.factRows, factList(view.facts));
    this.facts.hidden = !view.facts.length;
    if (["answer", "over"].includes(view.awaits)) this.facts.open = view.awaits === "over";
    this.notes.textContent = [sessionStorage.getItem(`notes ${this.key}`), ...view.notes].join(" ").trim();
    // An Enter that was meant for the last screen must neither open a hand, nor play, nor roll.
    const isAnother = this.handOver.passTo(view.person);
    this.wary = interrupted || isAnother || (this.wary && [view.awaits, earlier.awaits].includes("agent"));
    this.offer(this.wary || view.hand_over || [view.awaits, earlier?.awaits].includes("reveal"));
    Object.assign(this.node.dataset, { awaits: view.awaits, version: view.version });
    if (["roll", "answer"].includes(view.awaits)) this.turn.scrollIntoView({ block: "nearest" });
    this.goOn();
  }

  // What needs no click: an agent's move, a forced one, or the clock running out.
  goOn() {
    const { awaits, moves } = this.view;
    const later = (milliseconds, ...what) => (this.timer = setTimeout(() => this.send(...what), milliseconds));
    clearTimeout(this.timer);
    if (awaits === "agent") later(this.view.thinking ? 0 : 700 * pace(), "advance");
    else if (awaits === "answer") later(this.deadline - performance.now() + 50, "advance");
    else if (moves?.length === 1 && $("#forced").checked) later(900 * pace(), "move", moves[0].action);
  }

  // With `wary`, the keyboard rests on the title, where Enter does nothing.
  offer(wary = false) {
    const { awaits, mover, reason, outcome, question, thinking, hand_over } = this.view;
    const title = (words) => h("h2", { tabindex: -1 }, words);
    const takeOver = (words, verb) => this.handOver.offer(words, verb, () => this.send(verb));
    const roll = () => button("Roll the dice", () => this.send("roll"), { class: "main", id: "roll", "data-click": "roll" });
    const panels = {
      agent: () => [title(`${mover} is playing…`), thinking && [h("p", { class: "note" }, `It has not answered for ${Math.round(thinking)} seconds.`), this.randomButton()], this.choices.hand()],
      reveal: () => [title(`${mover} is next`), h("p", {}, "Everyone else, look away!"), takeOver(`${mover}: show my cards`, "reveal")],
      roll: () => [title(`${mover}: a question, ${reason}`), h("p", {}, "The clock starts when you roll."), hand_over ? takeOver(`${mover}: roll the dice`, "roll") : roll()],
      answer: () => [title(mover), questionForm(question, this.deadline, (number) => this.send("answer", number))],
      move: () => [h("div", { class: "head" }, title(`Your turn, ${mover}`), this.tools()), this.choices.offer()],
      over: () => [title(`${outcome}!`), this.ending()],
    };
    put(this.stage.lights);
    put(this.turn, panels[awaits]());
    if (awaits !== "agent") this.handOver.noteControls();
    // The keyboard goes to where the game does, unless it is at work elsewhere.
    if (document.activeElement?.closest("header select, #facts") && !["answer", "move"].includes(awaits)) return;
    if (document.activeElement?.closest("header select") && awaits === "move" && !this.choices.begun) return;
    const wanted = wary ? ["#answer", "#turn h2"] : [".lights .lit.from", ".lit", "#answer", ".main", "[data-click]:enabled"];
    wanted.map((each) => this.node.querySelector(each)).find(Boolean)?.focus({ preventScroll: true });
  }

  // It works while the page waits for the agent.
  randomButton() {
    return button("Play a random move for it", patiently(() => this.ask("random")), { id: "random" });
  }

  // Each has a place of its own, which no button that plays ever takes.
  tools() {
    const { moves, may_hide } = this.view;
    return h("div", { class: "tools" },
      button("Back", () => this.choices.back(), { id: "back", title: "Escape", disabled: !this.choices.begun }),
      button("Hint", patiently(() => this.hint()), { id: "hint", title: "H", disabled: moves.length < 2 }),
      may_hide && button("Hide", () => this.send("hide"), { id: "hide", title: "Hide my cards" }));
  }

  press(event) {
    const { key, ctrlKey, metaKey, altKey, target } = event;
    if (this.view.awaits === "answer" && /^\d$/.test(key)) $("#answer")?.focus();
    if (this.busy || this.view.awaits === "answer" || ctrlKey || metaKey || altKey) return;
    if (key === "Escape" && this.hints.firstChild) this.closeHints(), this.offer();
    else if (key === "Escape") $("#back")?.click();
    if (key.toLowerCase() === "h") event.preventDefault(), $("#hint")?.click();
    const step = !target.matches("select") && { ArrowRight: 1, ArrowLeft: -1 }[key];
    const controls = [...this.node.querySelectorAll("[data-click]:enabled")];
    if (step) controls.at((Math.max(controls.indexOf(document.activeElement), Math.min(-step, 0)) + step) % controls.length)?.focus();
  }

  async hint() {
    const { version } = this.view;
    const ranked = await this.ask("hint").catch((error) => (error.status === 409 ? this.look() : Promise.reject(error)));
    if (!ranked || this.busy || version !== this.view.version) return;
    put(this.hints, hintList(ranked, (hint) => this.drawHint(hint), ({ action }) => this.send("move", action)));
    this.hints.querySelector("button").focus({ preventScroll: true });
    this.hints.querySelector("li").scrollIntoView({ block: "nearest" });
  }

  drawHint(hint) {
    this.stage.advise(hint?.motions ?? []);
    for (const card of this.turn.querySelectorAll(".card")) card.classList.toggle("advised", Boolean(hint?.card) && card.dataset.card === hint.card);
  }

  closeHints() {
    put(this.hints);
    this.drawHint(null);
  }

  ending() {
    const open = (verb, screen) => patiently(async () => goTo(`${screen}/${(await this.ask(verb)).key}`));
    const save = patiently(async () => download("sorry-replay.json", (await this.ask("replay")).file));
    return h("div", { class: "buttons" },
      button("Review the game", open("review", "review"), { class: "main", id: "review" }),
      button("Rematch", open("rematch", "game"), { id: "rematch" }),
      this.view.has_replay ? button("Save the replay", save, { id: "save" }) : h("small", {}, "A game from a set position has no replay file."));
  }
}
