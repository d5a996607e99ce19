// A group of buttons that Tab stops at once, and within which the arrow keys move.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const stops = new Map(); // by the group's name, the data-id of the button that Tab stops at

function center(node) {
  const { left, top, width, height } = node.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

// The nearest button in that direction. One straight ahead is preferred.
function neighbour(from, buttons, [dx, dy]) {
  const [x0, y0] = center(from);
  const cost = (button) => {
    const [x, y] = center(button);
    const ahead = (x - x0) * dx + (y - y0) * dy;
    return ahead > 2 ? ahead + 2 * Math.abs((x - x0) * dy + (y - y0) * dx) : Infinity;
  };
  return buttons.reduce((best, button) => (cost(button) < cost(best) ? button : best), from);
}

// Call it again whenever the group's buttons are made anew.
export function withArrows(group, name) {
  const buttons = [...group.querySelectorAll("button")];
  const stopAt = (stop) => buttons.forEach((button) => (button.tabIndex = button === stop ? 0 : -1));
  stopAt(buttons.find(({ dataset }) => dataset.id === stops.get(name)) ?? buttons[0]);
  for (const button of buttons) {
    button.onfocus = () => (stops.set(name, button.dataset.id), stopAt(button));
    button.onkeydown = (event) => {
      if (!DIRECTIONS[event.key] || event.altKey) return;
      event.preventDefault();
      neighbour(button, buttons, DIRECTIONS[event.key]).focus();
    };
  }
  return group;
}
