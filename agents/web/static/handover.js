// Handing over the screen: input that was meant for one person never acts for the next.
// It keeps where the last person's controls lay. The button by which the next one takes over is put elsewhere.

import { button, put } from "./page.js";

const CALM = 800; // milliseconds
const MARGIN = 12; // pixels
const CONTROLS = "#turn :is(button, input), .lights button, .big-pawn:enabled, #hints button";
const overlap = (a, b) => a.left < b.right + MARGIN && b.left < a.right + MARGIN && a.top < b.bottom + MARGIN && b.top < a.bottom + MARGIN;
const pointOf = ({ clientX: x, clientY: y }) => new DOMRect(x, y);

export class HandOver {
  constructor(screen, stage, signal) {
    Object.assign(this, { screen, stage, used: [], usedBefore: [], slot: screen.appendChild(document.createElement("div")) });
    screen.addEventListener("click", (event) => this.sift(event), true);
    // A click that is dropped must not give its button the keyboard either.
    screen.addEventListener("mousedown", (event) => this.isStray(event) && event.preventDefault(), true);
    addEventListener("resize", () => this.place(), { signal });
  }

  // Whoever is to act now, or null for a computer. Returns whether that is another person than the last.
  passTo(person) {
    put(this.slot);
    const isAnother = person !== null && this.person !== undefined && person !== this.person;
    if (isAnother) Object.assign(this, { usedBefore: this.used, used: [], calmUntil: performance.now() + CALM });
    this.person = person ?? this.person;
    return isAnother;
  }

  noteControls() {
    this.used.push(...[...this.screen.querySelectorAll(CONTROLS)].map((control) => control.getBoundingClientRect()));
    this.used = this.used.slice(-300);
  }

  // Where no cards are hidden, nobody is asked to take over. A late click is then dropped, as is a double click's second.
  isStray(event) {
    const late = performance.now() < this.calmUntil && this.usedBefore.some((box) => overlap(box, pointOf(event)));
    return event.target.closest("button") && (late || event.detail > 1);
  }

  sift(event) {
    const clicked = event.detail > 0 && event.target.closest("button");
    if (!clicked) return;
    if (this.isStray(event)) {
      event.stopPropagation();
      event.preventDefault();
    } else {
      this.used.push(clicked.getBoundingClientRect());
      this.noteControls(); // The page may have been scrolled since they were drawn.
    }
  }

  offer(words, id, onclick) {
    put(this.slot, button(words, onclick, { id, class: "main take-over" }));
    this.place();
  }

  // On the draw pile if that is free, or else as near to it as can be.
  place() {
    const control = this.slot.firstChild;
    if (!control) return;
    const { width, height } = control.getBoundingClientRect();
    const [board, pile] = [this.stage.node, this.stage.node.querySelector(".pile")].map((node) => node.getBoundingClientRect());
    const [x, y] = [board.left + (board.width - width) / 2, pile.top + (pile.height - height) / 2];
    const boxes = [];
    for (let left = x % 20; left + width < innerWidth; left += 20) {
      for (let top = 48; top + height < innerHeight; top += 10) boxes.push(new DOMRect(left, top, width, height));
    }
    const taken = [...this.usedBefore, ...this.used];
    const cost = (box) => Math.hypot(box.x - x, box.y - y) + 1e4 * taken.some((each) => overlap(each, box));
    const [best] = boxes.map((box) => [cost(box), box]).sort(([a], [b]) => a - b).map(([, box]) => box);
    Object.assign(control.style, { left: `${best?.x ?? 0}px`, top: `${best?.y ?? 0}px` });
  }
}
