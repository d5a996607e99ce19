// Turns clicks into a move. The server lists the series of clicks for each legal move; this only matches them.

export class Chooser {
  constructor(moves) {
    this.moves = moves;
    this.made = [];
  }

  fitting(made = this.made) {
    return this.moves.flatMap((move) =>
      move.clicks.filter((clicks) => made.every((click, index) => clicks[index] === click)).map((clicks) => ({ move, clicks })));
  }

  // The moves that are still possible.
  get left() {
    return [...new Set(this.fitting().map(({ move }) => move))];
  }

  next(made = this.made) {
    return new Set(this.fitting(made).map(({ clicks }) => clicks[made.length]).filter(Boolean));
  }

  // Returns the move, once the clicks allow no other.
  click(click) {
    if (click.startsWith("card:")) this.made = [];
    this.made.push(click);
    const settled = click.startsWith("place:") || !this.next().size;
    return settled && this.left.length === 1 ? this.left[0] : null;
  }

  back() {
    this.made.pop();
  }
}
