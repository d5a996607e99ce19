// A game in play.

import { Chooser } from "./chooser.js";
import { $, ask, button, complain, download, h, pace, patiently, pause, percent, put } from "./page.js";
import { Stage, at, cardArt, playerRows } from "./stage.js";

const HINTS_SHOWN = 6;
const named = (click) => click.slice(click.indexOf(":") + 1);
const signed = (words) => words.replace(/(\d) x (\d)/, "$1 × $2");

export async function showGame(signal, key) {
  const view = await ask(`games/${key}`);
  if (!signal.aborted) new Screen(signal, key, view.scene.game).show(view);
}

class Screen {
  constructor(signal, key, game) {
    Object.assign(this, { signal, key, stage: new Stage(game), busy: false });
    this.players = h("ul", { class: "players" });
    this.verdict = h("p", { id: "verdict", hidden: true });
    this.turn = h("section", { class: "turn", id: "turn" });
    this.hints = h("div", { id: "hints" });
    this.log = h("ol", { class: "log", id: "log", "aria-label": "What happened, newest first" });
    this.spoken = h("p", { class: "unseen", "aria-live": "polite" });
    this.node = h("div", { class: "screen" }, this.stage.node,
      h("aside", {}, this.players, this.verdict, this.turn, this.hints, this.log, this.spoken));
    put($("main"), this.node);
    addEventListener("keydown", (event) => this.press(event), { signal });
    $("#forced").addEventListener("change", () => !this.busy && this.goOn(), { signal });
    signal.addEventListener("abort", () => clearTimeout(this.timer));
  }

  ask(verb, number) {
    return ask(`games/${this.key}/${verb}`, { version: this.view.version, number });
  }

  async send(verb, number) {
    if (this.busy || this.signal.aborted) return;
    this.busy = true;
    clearTimeout(this.timer);
    delete this.node.dataset.awaits;
    if (verb !== "advance") complain(null);
    if (["move", "roll"].includes(verb)) this.verdict.hidden = true;
    put(this.stage.lights);
    put(this.hints);
    for (const control of this.turn.querySelectorAll("button, input")) control.disabled = true;
    let view, failed = false;
    try {
      view = await this.ask(verb, number);
      for (const news of view.news) await this.tell(view, news);
    } catch (error) {
      if (this.signal.aborted) return;
      complain(error);
      failed = error.status !== 409;
      view = await ask(`games/${this.key}`).catch(() => this.view);
    }
    this.busy = false;
    if (!this.signal.aborted) this.show(view, failed);
  }

  async tell(view, news) {
    this.spoken.textContent = news.lines.join(". ");
    this.log.prepend(...news.lines.toReversed().map((line) => h("li", {}, signed(line))));
    if (news.verdict) Object.assign(this.verdict, { hidden: false, className: news.verdict, textContent: signed(news.lines[0]) });
    await this.stage.animate(view.scene, news);
    if (news.verdict || news !== view.news.at(-1)) await pause(news.verdict ? 900 : 400);
  }

  show(view, failed = false) {
    this.view = view;
    this.chooser = new Chooser(view.moves ?? []);
    this.stage.draw(view.scene);
    this.stage.bigPawn?.addEventListener("click", () => this.click("tap"));
    put(this.players, playerRows(view.scene, view.awaits === "over"));
    put(this.log, view.log.toReversed().map((line) => h("li", {}, signed(line))));
    this.offer();
    Object.assign(this.node.dataset, { awaits: view.awaits, version: view.version });
    if (failed) this.turn.append(button("Try again", () => location.reload()));
    else this.goOn();
  }

  // What needs no click: an agent's move, a forced one, or the clock running out.
  goOn() {
    const { awaits, moves } = this.view;
    const later = (milliseconds, ...what) => (this.timer = setTimeout(() => this.send(...what), milliseconds));
    clearTimeout(this.timer);
    if (awaits === "agent") later(700 * pace(), "advance");
    else if (awaits === "answer") later(this.deadline - performance.now() + 50, "advance");
    else if (moves?.length === 1 && $("#forced").checked) later(900 * pace(), "move", moves[0].action);
  }

  offer() {
    const { awaits, mover, reason, outcome } = this.view;
    const title = (words) => h("h2", {}, words);
    // The second half of a double click must not show the next person's cards, or start their clock.
    const main = (words, verb) => button(words, (event) => event.detail < 2 && this.send(verb), { class: "main", id: verb });
    const panels = {
      agent: () => [title(`${mover} is playing…`), this.hand()],
      reveal: () => [title(`${mover} is next`), h("p", {}, "Everyone else, look away!"), main("Show my cards", "reveal")],
      roll: () => [title(`${mover}: a question, ${reason}`), h("p", {}, "The clock starts when you roll."), main("Roll the dice", "roll")],
      answer: () => [title(mover), this.question()],
      move: () => [title(`Your turn, ${mover}`), this.choices()],
      over: () => [title(`${outcome}!`), this.ending()],
    };
    put(this.stage.lights);
    put(this.turn, panels[awaits]());
    // The keyboard goes to where the game does, unless it is at work in the header.
    if (document.activeElement?.closest("header select")) return;
    const first = [".lights .lit.from", ".lit", "#answer", ".main", "[data-click]:enabled"].map((each) => this.node.querySelector(each)).find(Boolean);
    first?.focus({ preventScroll: true });
  }

  hand() {
    const { scene, awaits } = this.view;
    const lit = this.chooser.next([]);
    return scene.players.filter(({ cards }) => cards?.length).map(({ cards, acting, color }, _, shown) => {
      const live = acting && awaits === "move";
      const nodes = cards.map((card) => {
        const click = `card:${card}`;
        const playable = live && lit.has(click);
        const chosen = live && this.chooser.made[0] === click;
        const look = chosen ? "chosen" : playable ? (this.chooser.made.length ? "" : "lit") : live && scene.players[0].held != null ? "dim" : "";
        return button(cardArt(scene, card), () => this.click(click), { class: `card ${look}`, disabled: !playable, "data-click": playable && click, "aria-pressed": chosen && "true" });
      });
      return [shown.length > 1 && h("small", {}, `${color}'s cards`), h("div", { class: `hand${shown.length > 1 && !acting ? " idle" : ""}` }, nodes)];
    });
  }

  choices() {
    const { chooser, view } = this;
    const next = [...chooser.next()];
    const places = next.filter((click) => click.startsWith("place:"));
    const picked = chooser.made.filter((click) => click.startsWith("place:"));
    const origins = new Set(chooser.left.map((move) => move.clicks[0].find((click) => click.startsWith("place:"))));
    const splits = chooser.left.some((move) => move.split);
    const steps = (click) => chooser.fitting([...chooser.made, click])[0].move.steps;
    const light = (click, look, onclick, label) =>
      at(button(splits && picked.length > 0 && look === "lit to" && h("b", {}, steps(click)), onclick, { class: `light ${look}`, "data-click": look !== "picked" && click, "aria-label": `${label} ${named(click)}` }), view.places[named(click)]);
    const isPawn = (click) => picked.length === 2 || (origins.has(click) && !origins.has(picked[0]));
    put(this.stage.lights,
      picked.filter((click) => !places.includes(click)).map((click) => light(click, "picked", () => this.back(), "Let go of")),
      places.map((click) => light(click, isPawn(click) ? "lit from" : "lit to", () => this.click(click), isPawn(click) ? "Move the pawn on" : "Go to")));
    if (this.stage.bigPawn && next.includes("tap")) Object.assign(this.stage.bigPawn, { disabled: false, className: "big-pawn lit" });

    let prompt = chooser.made.length ? "" : view.prompt;
    if (places.length && picked.length === 2) prompt = "Click the pawn that goes the rest of the way.";
    else if (places.length && picked.length && places.some(isPawn)) prompt = "Click the pawn that goes there.";
    else if (places.length && picked.length) prompt = `Click where it goes.${splits ? " Another pawn takes any steps that are left." : ""}`;
    else if (places.length) prompt = `Click a lit pawn, or where it should go.${splits ? " To split, click the first pawn." : ""}`;
    // The same clicks can make two moves, such as a bump and a switch.
    const alike = chooser.fitting().filter(({ clicks }) => clicks.length === chooser.made.length).map(({ move }) => move);
    return [
      h("p", { id: "prompt" }, alike.length ? "Which move do you mean?" : prompt),
      this.hand(),
      h("div", { class: "buttons" },
        alike.map((move) => button(move.words, () => this.send("move", move.action), { class: "main", "data-click": "alike" })),
        next.filter((click) => click.startsWith("button:")).map((click) => button(named(click), () => this.click(click), { class: next.length === 1 && "main", "data-click": click })),
        chooser.made.length > 0 && button("Back", () => this.back(), { id: "back", title: "Escape" }),
        view.moves.length > 1 && button("Hint", patiently(() => this.hint()), { id: "hint", title: "H" })),
    ];
  }

  click(click) {
    if (this.busy) return;
    const move = this.chooser.click(click);
    if (move) this.send("move", move.action);
    else this.offer();
  }

  back() {
    this.chooser.back();
    this.offer();
  }

  press({ key, ctrlKey, metaKey, altKey, target }) {
    if (this.busy || this.view.awaits !== "move" || ctrlKey || metaKey || altKey || target.matches("select")) return;
    if (key === "Escape") this.back();
    if (key.toLowerCase() === "h") $("#hint")?.click();
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    const controls = [...this.node.querySelectorAll("[data-click]:enabled")];
    if (step) controls.at((controls.indexOf(document.activeElement) + step) % controls.length)?.focus();
  }

  async hint() {
    const { version } = this.view;
    const { method, hints } = await this.ask("hint");
    if (this.busy || version !== this.view.version) return;
    const rows = hints.map(({ action, words, chance, margin }) =>
      h("li", {}, button([h("b", {}, percent(chance, margin ? 0 : 1), margin > 0 && ` ± ${(100 * margin).toFixed(0)}`), words], () => this.send("move", action))));
    put(this.hints, h("small", {}, `Your chance of winning, from ${method}. Click a move to play it.`),
      h("ol", {}, rows.slice(0, HINTS_SHOWN)),
      rows.length > HINTS_SHOWN && h("details", {}, h("summary", {}, `${rows.length - HINTS_SHOWN} more`), h("ol", {}, rows.slice(HINTS_SHOWN))));
    this.hints.querySelector("button").focus({ preventScroll: true });
    this.hints.scrollIntoView({ block: "nearest" });
  }

  question() {
    const { dice, text, seconds, left } = this.view.question;
    const input = h("input", { id: "answer", inputmode: "numeric", pattern: "\\s*\\d{1,6}\\s*", title: "a whole number", autocomplete: "off", required: true });
    const bar = h("progress", { max: seconds, value: left, "aria-label": "Time left" });
    const count = h("b", { id: "clock" });
    const deadline = (this.deadline = performance.now() + 1000 * left);
    const tick = () => {
      bar.value = Math.max(deadline - performance.now(), 0) / 1000;
      count.textContent = `${Math.ceil(bar.value)} s`;
      setTimeout(() => bar.isConnected && !input.disabled && tick(), 100);
    };
    tick();
    const onsubmit = (event) => {
      event.preventDefault();
      this.send("answer", Number(input.value));
    };
    return h("form", { class: "question", onsubmit },
      h("div", { class: "dice", "aria-hidden": "true" }, dice.map((number) => h("span", {}, number))),
      h("label", {}, h("span", { id: "sum" }, `${signed(text)} = `), input),
      h("button", { class: "main" }, "Answer"),
      h("div", { class: "clock" }, bar, count));
  }

  ending() {
    const open = (verb, screen) => patiently(async () => (location.hash = `${screen}/${(await this.ask(verb)).key}`));
    const save = patiently(async () => download("sorry-replay.json", (await this.ask("replay")).file));
    return [
      h("div", { class: "buttons" },
        button("Review the game", open("review", "review"), { class: "main", id: "review" }),
        button("Rematch", open("rematch", "game"), { id: "rematch" }),
        button("Save the replay", save, { id: "save" })),
      this.view.facts.map(({ name, asked, right, missed, file }) =>
        h("div", { class: "facts" },
          h("h3", {}, `${name}: ${right} of ${asked} right`),
          missed.length > 0 && [h("small", {}, "To practise:"), h("ul", {}, missed.map((fact) => h("li", {}, signed(fact))))],
          asked > 0 && button("Save these facts", () => download(`facts-${name.replace(/[^\p{L}\d]+/gu, "-").replace(/^-|-$/g, "")}.json`, file)))),
    ];
  }
}
