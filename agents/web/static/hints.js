// The ranked moves. The best one, or the one that is pointed at, is drawn on the board.

import { button, h, percent } from "./page.js";

const SHOWN = 6;

export function hintList({ method, hints }, draw, play) {
  const rows = hints.filter(({ repeats }) => !repeats).map((hint) => {
    const { words, chance, margin } = hint;
    const odds = h("b", {}, percent(chance, margin ? 0 : 1), margin > 0 && ` ± ${(100 * margin).toFixed(0)}`);
    const [point, leave] = [() => draw(hint), () => draw(hints[0])];
    return h("li", {}, button([odds, words], play ? () => play(hint) : point, { onfocus: point, onpointermove: point, onblur: ({ relatedTarget }) => relatedTarget && leave(), onpointerleave: ({ pointerType }) => pointerType === "touch" || leave() }));
  });
  draw(hints[0]);
  return [
    h("small", {}, `Chance of winning, from ${method}. Click a move to ${play ? "play" : "see"} it.`),
    h("ol", {}, rows.slice(0, SHOWN)),
    rows.length > SHOWN && h("details", {}, h("summary", {}, `${rows.length - SHOWN} more`), h("ol", {}, rows.slice(SHOWN))),
  ];
}
