// A finished game: chances over time, luck and errors, and the position at any move.

import { $, ask, button, complain, h, percent, put, svg } from "./page.js";
import { Stage, playerRows } from "./stage.js";

const [WIDTH, HEIGHT, LEFT, EDGE, FOOT] = [480, 180, 40, 10, 22];

export async function showReview(signal, key) {
  const review = await ask(`reviews/${key}`);
  const { sides, worst } = review;
  if (!review.points.length) throw Object.assign(new Error("This replay has no move to review."), { status: 400 });
  const points = [...review.points, { ...review.points.at(-1), event: "end" }];
  const indexOf = (event) => points.findIndex((point) => point.event === event);
  const x = (index) => LEFT + ((WIDTH - LEFT - EDGE) * index) / Math.max(points.length - 1, 1);
  const y = (chance) => EDGE + (HEIGHT - EDGE - FOOT) * (1 - chance);
  const slider = h("input", { type: "range", id: "step", min: 0, max: points.length - 1, "aria-label": "Move", oninput: () => go(Number(slider.value)) });
  const cursor = svg("line", { class: "cursor", y1: y(0), y2: y(1) });
  const [legend, words, players] = [h("div", { class: "legend" }), h("div", { id: "position", "aria-live": "polite" }), h("ul", { class: "players" })];
  const board = h("div", { class: "left" });
  const edit = h("a", { class: "button", id: "edit" }, "Open in the editor");
  let stage, wanted;

  async function go(index) {
    wanted = index = Math.min(Math.max(index, 0), points.length - 1);
    const { event, turn, chances } = points[index];
    slider.value = index;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(index));
    put(legend, sides.map(({ name, color }, side) =>
      h("span", {}, svg("svg", { viewBox: "0 0 28 6" }, svg("line", { class: `course ${color}`, x2: 28, y1: 3, y2: 3 })), `${name} ${percent(chances[side])}`)));
    const position = await ask(`reviews/${key}/${event}`).catch(complain);
    if (position && !stage) put(board, (stage = await Stage.of(position.scene.game)).node);
    if (!position || index !== wanted) return;
    edit.href = `#position/${encodeURIComponent(position.text)}`;
    stage.draw({ ...position.scene, cardNote: "this move" });
    stage.mark(position.motions);
    put(players, playerRows(position.scene, true));
    put(words, h("p", { class: position.mistake && "miss" }, position.mistake ?? `${event === "end" ? "The end" : `Turn ${turn}`}: ${position.lines.join(". ")}`));
  }

  function visit(event) {
    go(indexOf(event));
    for (const scroller of [window, $("aside")]) scroller.scrollTo(0, 0);
  }

  const onclick = (event) => {
    const { left, width } = plot.getBoundingClientRect();
    go(Math.round((((event.clientX - left) * WIDTH) / width - LEFT) / (x(1) - x(0))));
  };
  const plot = svg("svg", { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Chance of winning, move by move", onclick },
    [0, 0.5, 1].map((chance) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - EDGE, y1: y(chance), y2: y(chance) }),
      svg("text", { x: LEFT - 5, y: y(chance) + 4, "text-anchor": "end" }, percent(chance))]),
    svg("text", { x: LEFT, y: HEIGHT - 4 }, "turn 1"),
    svg("text", { x: WIDTH / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "chance of winning"),
    svg("text", { x: WIDTH - EDGE, y: HEIGHT - 4, "text-anchor": "end" }, `turn ${points.at(-1).turn}`),
    cursor,
    sides.map(({ color }, side) => svg("polyline", { class: `course ${color}`, points: points.map(({ chances }, index) => `${x(index)},${y(chances[side])}`).join(" ") })),
    worst.map(({ event, side }, rank) => {
      const [cx, cy] = [x(indexOf(event)), y(points[indexOf(event)].chances[side])];
      return [svg("circle", { cx, cy, r: 8 }), svg("text", { x: cx, y: cy + 4, "text-anchor": "middle" }, rank + 1)];
    }));
  const [headings, ...rows] = review.table;
  await go(worst.length ? indexOf(worst[0].event) : 0);
  if (signal.aborted) return;
  put($("main"), h("div", { class: "screen review" }, board,
    h("aside", {},
      h("section", { class: "turn" },
        h("h2", {}, review.verdict), plot, legend,
        h("div", { class: "stepper" }, button("◀", () => go(wanted - 1), { "aria-label": "Previous move" }), slider, button("▶", () => go(wanted + 1), { "aria-label": "Next move", id: "next" }), button("End", () => go(points.length), { id: "end" })),
        worst.length > 0 && h("div", { class: "stepper worst" }, "Worst mistakes:", worst.map(({ event }, rank) => button(rank + 1, () => go(indexOf(event))))),
        words, edit),
      players,
      h("section", { class: "turn" },
        h("h3", {}, "Luck and errors"),
        h("table", { id: "accounts" }, h("tr", {}, headings.map((cell) => h("th", {}, cell))), rows.map((row) => h("tr", {}, row.map((cell, column) => h("td", { "data-heading": column > 0 && headings[column] }, cell))))),
        h("small", {}, `Changes in the chance of winning: a rise from 40% to 45% is +5. Add them to the start to get the end. From ${review.method}.`),
        h("h3", {}, worst.length ? "The worst mistakes" : "No mistake was found"),
        h("ol", { id: "worst" }, worst.map(({ event, words }) => h("li", {}, button(words, () => visit(event)))))))));
}
