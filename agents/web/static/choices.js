// A person's choice of a move: the hand, the lights on the board, the prompt and the buttons.

import { Chooser } from "./chooser.js";
import { button, h, put } from "./page.js";
import { at, cardArt } from "./stage.js";

const named = (click) => click.slice(click.indexOf(":") + 1);
const isPlace = (click) => click.startsWith("place:");

export class Choices {
  // `play` gets the action once the clicks settle it, and `redraw` is called after any other click.
  constructor(view, stage, play, redraw) {
    Object.assign(this, { view, stage, play, redraw, chooser: new Chooser(view.moves ?? []) });
  }

  get begun() {
    return this.chooser.made.length > 0;
  }

  click(click) {
    const move = this.chooser.click(click);
    if (move) this.play(move.action);
    else this.redraw();
  }

  back() {
    this.chooser.back();
    this.redraw();
  }

  hand() {
    const { scene, awaits } = this.view;
    const lit = this.chooser.next([]);
    return scene.players.filter(({ cards }) => cards?.length).map(({ cards, acting, color, held }, _, shown) => {
      const live = acting && awaits === "move";
      const nodes = cards.map((card) => {
        const click = `card:${card}`;
        const playable = live && lit.has(click);
        const chosen = live && this.chooser.made[0] === click;
        const look = chosen ? "chosen" : playable ? (this.begun ? "" : "lit") : live && held != null ? "dim" : "";
        return button(cardArt(scene, card), () => this.click(click), { class: `card ${look}`, disabled: !playable, "data-card": live && card, "data-click": playable && click, "aria-pressed": chosen && "true" });
      });
      return [shown.length > 1 && h("small", {}, `${color}'s cards`), h("div", { class: `hand${shown.length > 1 && !acting ? " idle" : ""}` }, nodes)];
    });
  }

  // Lights the board, and returns what goes beside it.
  offer() {
    const { chooser, view, stage } = this;
    const next = [...chooser.next()];
    const places = next.filter(isPlace);
    const picked = chooser.made.filter(isPlace);
    const origins = new Set(chooser.left.flatMap((move) => move.clicks[0].filter(isPlace).slice(0, 1)));
    const splits = chooser.left.some((move) => move.split);
    const steps = (click) => chooser.fitting([...chooser.made, click])[0].move.steps;
    const light = (click, look, onclick, label) =>
      at(button(splits && picked.length > 0 && look === "lit to" && h("b", {}, steps(click)), onclick, { class: `light ${look}`, "data-click": look !== "picked" && click, "aria-label": `${label} ${named(click)}` }), view.places[named(click)]);
    const isPawn = (click) => picked.length === 2 || (origins.has(click) && !origins.has(picked[0]));
    put(stage.lights,
      picked.filter((click) => !places.includes(click)).map((click) => light(click, "picked", () => this.back(), "Let go of")),
      places.map((click) => light(click, isPawn(click) ? "lit from" : "lit to", () => this.click(click), isPawn(click) ? "Move the pawn on" : "Go to")));
    if (stage.bigPawn && next.includes("tap")) Object.assign(stage.bigPawn, { disabled: false, className: "big-pawn lit", onclick: () => this.click("tap") });

    let prompt = this.begun ? "" : view.prompt;
    if (places.length && picked.length === 2) prompt = "Click the pawn that goes the rest of the way.";
    else if (places.length && picked.length && places.some(isPawn)) prompt = "Click the pawn that goes there.";
    else if (places.length && picked.length) prompt = `Click where it goes.${splits ? " Another pawn takes any steps that are left." : ""}`;
    else if (places.length) prompt = `Click a lit pawn, or where it should go.${splits ? " To split, click the first pawn." : ""}`;
    if (view.option && !picked.length) prompt = `${prompt} ${view.option}`;
    // The same clicks can make two moves, such as a bump and a switch.
    const alike = chooser.fitting().filter(({ clicks }) => clicks.length === chooser.made.length).map(({ move }) => move);
    return [
      this.hand(),
      h("p", { id: "prompt" }, alike.length ? "Which move do you mean?" : prompt),
      h("div", { class: "buttons" },
        alike.map((move) => button(move.words, () => this.play(move.action), { class: "main", "data-click": "alike" })),
        next.filter((click) => click.startsWith("button:")).map((click) => button(named(click), () => this.click(click), { class: next.length === 1 && "main", "data-click": click }))),
    ];
  }
}
