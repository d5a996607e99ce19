// A bot in another language: it bumps whom it can, and otherwise keeps its pawns moving towards Home.
//
//   sorry arena "cmd:node examples/hunter.js" random
//
// docs/protocol.md has the messages. Standard output is for replies alone, so log with console.error.

const readline = require("node:readline");

function worth(move, view) {
  let points = 0;
  for (const [color] of move.bumped) points += color === view.color ? -30 : 20;
  for (const leg of move.legs.filter((leg) => leg.color === view.color)) {
    if (leg.start === "start") points += 15;
    if (typeof leg.end === "string") points += leg.end === "home" ? 25 : 10; // "s1" to "s5" are safe
  }
  return points;
}

function choose({ view, moves, seed }) {
  const most = Math.max(...moves.map((move) => worth(move, view)));
  const best = moves.filter((move) => worth(move, view) === most);
  return best[seed % best.length]; // Take all randomness from the seed, and matches repeat.
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.type === "hello") console.log(JSON.stringify({ version: 1 }));
  if (message.type === "choose") console.log(JSON.stringify({ id: message.id, action: choose(message).action }));
});
