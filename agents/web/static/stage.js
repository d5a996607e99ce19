// The board or the card table, and the players beside it.

import { art, ask, h, pace, put, svg } from "./page.js";

const SQUARES = 16;
const spot = ([x, y]) => ({ left: `${(100 * x) / SQUARES}%`, top: `${(100 * y) / SQUARES}%` });

export function at(node, point) {
  Object.assign(node.style, spot(point));
  return node;
}

export const cardArt = (scene, name) => art(`${scene.game === "card_revenge" ? scene.game : "card"}-${name}`, `card ${name}`);

let boardPlaces;

export class Stage {
  static async of(game) {
    return new Stage(game, game === "card_revenge" ? null : (boardPlaces ??= await ask("places")));
  }

  constructor(game, places) {
    this.places = places;
    this.pieces = h("div", { class: "layer" });
    this.lights = h("div", { class: "layer lights" });
    [this.trail, this.advice] = ["layer", "layer advice"].map((look) => svg("svg", { class: look, viewBox: `0 0 ${SQUARES} ${SQUARES}`, "aria-hidden": "true" }));
    const numbers = places?.filter(({ place }) => !["start", "home"].includes(place)).map(({ place, at: [x, y] }) => at(h("span", {}, place), [x - 0.47, y - 0.47]));
    const ground = places && [art(game, "the board"), h("div", { class: "layer numbers", "aria-hidden": "true" }, numbers)];
    this.node = h("div", { class: `stage ${game}` }, ground, this.trail, this.pieces, this.advice, this.lights);
  }

  draw(scene) {
    put(this.pieces, scene.pawns ? this.board(scene) : this.table(scene));
  }

  board(scene) {
    this.card = at(h("div", { class: "pile" }, scene.card && cardArt(scene, scene.card), scene.card && h("small", {}, scene.cardNote ?? "last played")), scene.spots.card);
    const pawns = scene.pawns.map(({ color, place, at: point, waiting }) =>
      at(h("div", { class: `pawn${waiting ? " waits" : ""}`, "data-color": color, "data-place": place }, art(`pawn-${color}`, `${color} pawn, ${place}`)), point));
    return [at(h("div", { class: "pile" }, art("card-back"), h("small", {}, `${scene.pile} left`)), scene.spots.pile), this.card, pawns];
  }

  table(scene) {
    this.bigPawn = h("button", { type: "button", class: "big-pawn", disabled: true, "data-click": "tap" }, art("big-pawn", "Tap the Big Red Pawn"));
    this.speech = h("p", { class: "speech", id: "order" }, scene.order ?? "Tap me when no card fits!");
    return [
      this.speech,
      this.bigPawn,
      at(h("div", { class: "pile" }, art("card-back"), h("small", {}, `${scene.pile} left`)), [5.4, 12]),
      at(h("div", { class: "pile" }, scene.top && cardArt(scene, scene.top), h("small", {}, scene.direction)), [10.6, 12]),
    ];
  }

  mark(motions) {
    put(this.trail, motions.map(({ color, points }) =>
      svg("g", { class: `trail ${color}` },
        svg("polyline", { points: points.join(" ") }),
        [points[0], points.at(-1)].map(([cx, cy]) => svg("circle", { cx, cy, r: 0.42 })))));
  }

  // A hint: an arrow along each pawn's way.
  advise(motions) {
    put(this.advice, motions.map(({ points }) => {
      const [[x0, y0], [x, y]] = points.slice(-2);
      const transform = `translate(${x} ${y}) rotate(${(Math.atan2(y - y0, x - x0) * 180) / Math.PI})`;
      return svg("g", {}, svg("polyline", { points: points.join(" ") }), svg("polygon", { points: "0.3,0 -0.3,0.33 -0.3,-0.33", transform }));
    }));
  }

  async animate(scene, { card, order, motions }) {
    if (scene.pawns) put(this.card, card && [cardArt(scene, card), h("small", {}, "last played")]);
    if (order) put(this.speech, order);
    if (motions.length) this.mark(motions);
    const still = !pace() || matchMedia("(prefers-reduced-motion: reduce)").matches;
    for (const { color, from, to, points } of motions) {
      const pawn = [...this.pieces.children].findLast(({ dataset }) => dataset.color === color && dataset.place === from);
      if (!pawn) continue;
      pawn.dataset.place = to;
      at(pawn, points.at(-1));
      if (still) continue;
      const duration = pace() * Math.max(450, 120 * points.length);
      await pawn.animate(points.map((point) => ({ ...spot(point), zIndex: 2 })), { duration }).finished;
    }
  }
}

export function playerRows(scene, withCards) {
  return scene.players.map(({ color, name, partner, home, pawns, held, cards, points, acting }) =>
    h("li", { class: `${color}${acting ? " acting" : ""}`, "aria-current": acting && "true" },
      art(`pawn-${color}`, color),
      h("strong", {}, name, partner && h("small", { class: `partner ${partner}` }, `with ${partner}`)),
      h("small", {}, [`${home}/${pawns} Home`, held != null && `${held} card${held === 1 ? "" : "s"}`, points != null && `${partner ? "team: " : ""}${points} points`].filter(Boolean).join(" · ")),
      withCards && cards?.length > 0 && h("div", { class: "peek" }, cards.map((card) => cardArt(scene, card)))));
}
