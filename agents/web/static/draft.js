// The editor's one draft. It is a text, which only typing, a click or Undo changes, and which the address always holds.
// `parts` is the same position as clicks need it. It is null while the server has not read a typed text, or refuses it.

export const UNKNOWN = "?";
const short = (card) => card.replace("safety zone", "zone").replace(/^(\w)\w+ (?:(\d+)|(s)lide)$/, "$1$2$3");
const gathered = (cards) => [...new Set(cards)].map((card) => `${card}*${cards.filter((each) => each === card).length}`.replace(/\*1$/, ""));

export function textOf({ rules, turn, pawns, hands, top, discards, details }) {
  const onBoard = !rules.startsWith("card_revenge");
  const colors = Object.keys(pawns).map((color) => {
    const cards = hands[color].filter((card) => !onBoard || card !== UNKNOWN).map(short);
    const held = cards.length ? ["cards", ...cards] : onBoard ? [] : ["cards none"];
    return [color, ...pawns[color].filter((place) => place !== "start"), ...held].join(" ");
  });
  const heap = discards.length && `discards ${gathered(discards.map(short)).join(" ")}`;
  return [rules, ...colors, `${turn} to play`, top && `top ${short(top)}`, heap, ...details].filter(Boolean).join("; ");
}

// In Card Revenge, what is known of a hand stays known, as far as the hand still has those cards.
export function keepKnown(parts, color) {
  const about = new RegExp(`^(\\w+ knows ${color}${color === parts.turn ? "|given" : ""}) (.*)`);
  parts.details = parts.details.flatMap((detail) => {
    const [, heading, words] = detail.match(about) ?? [];
    if (!heading) return [detail];
    const held = parts.hands[color].map(short);
    const known = words.split(" ").flatMap((word) => Array(Number(word.split("*")[1] ?? 1)).fill(word.split("*")[0]));
    const kept = known.filter((card) => held.includes(card) && held.splice(held.indexOf(card), 1));
    return kept.length ? [`${heading} ${gathered(kept).join(" ")}`] : [];
  });
}

export class Draft {
  // The parts of an impossible position outlast a reload in the browser's history, since the server cannot give them.
  constructor(text) {
    Object.assign(this, { text, parts: history.state?.text === text ? history.state.parts : null, undone: [], earlier: [] });
  }

  // Keys that follow each other are one step for Undo. A paste, or a key that wipes out a selection, is a step of its own.
  type(text, pasted) {
    const oneLetter = !pasted && Math.abs(text.length - this.text.length) <= 1;
    if (!oneLetter || !this.typing) this.keepForUndo();
    this.become({ text, parts: null });
    this.typing = oneLetter;
  }

  change(edit) {
    const parts = structuredClone(this.parts);
    edit(parts);
    this.keepForUndo();
    this.become({ text: textOf(parts), parts });
  }

  wasRead(parts) {
    this.parts = parts;
    this.store();
  }

  step(from, to) {
    if (!from.length) return;
    to.push({ text: this.text, parts: this.parts });
    this.become(from.pop());
  }

  undo() {
    this.step(this.earlier, this.undone);
  }

  redo() {
    this.step(this.undone, this.earlier);
  }

  keepForUndo() {
    this.earlier.push({ text: this.text, parts: this.parts });
    this.undone = [];
  }

  become({ text, parts }) {
    Object.assign(this, { text, parts, typing: false });
    this.store();
  }

  store() {
    const { text, parts } = this;
    history.replaceState({ text, parts }, "", `#position/${encodeURIComponent(text.toWellFormed())}`);
  }
}
