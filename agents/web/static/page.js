// Small tools for all screens. Text only ever enters the page as text nodes.

export const $ = (selector) => document.querySelector(selector);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return put(node, children);
}

export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const art = (name, alt = "") => h("img", { src: `art/${encodeURIComponent(name)}.png`, alt, draggable: "false" });

export const button = (words, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, words);

export async function ask(path, body, method = body === undefined ? "GET" : "POST") {
  const unanswered = () => {
    throw Object.assign(new Error("The server does not answer. Is sorry play still running?"), { unanswered: true });
  };
  const response = await fetch(`api/${path}`, { method, body: body instanceof Blob ? body : JSON.stringify(body) }).catch(unanswered);
  const answer = await response.json().catch(response.ok ? unanswered : () => ({ error: "the server failed; its terminal tells more" }));
  if ($("#message").dataset.unanswered === "true") complain(null);
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// Opens a screen, even if the address names it already, as it does after a failed attempt.
export function goTo(address) {
  if (location.hash.slice(1) === address) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}

export const sentence = (words) => words.replace(/^[a-z](?=[a-z']* )/, (letter) => letter.toUpperCase());

export function complain(error) {
  $("#message").textContent = sentence(error?.message ?? "");
  $("#message").dataset.unanswered = Boolean(error?.unanswered);
  $("#message").hidden = !error;
}

// For a handler that takes a while: its button rests meanwhile, and a failure is told.
export const patiently = (work) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  control.disabled = true;
  document.body.classList.add("waiting");
  complain(null);
  await work(event).catch(complain);
  document.body.classList.remove("waiting");
  control.disabled = false;
};

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const pace = () => Number($("#pace").value);

export const pause = (milliseconds) => pace() && new Promise((done) => setTimeout(done, milliseconds * pace()));

export const percent = (chance, digits = 0) => `${(100 * chance).toFixed(digits)}%`;
