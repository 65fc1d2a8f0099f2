// Elements are built from nodes and text, never from markup, so names and metadata stay text.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const percent = (share) => `${Math.round(share * 100)}%`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const baseName = (id) => id.split(/[\\/]/).pop() || id;
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** A palette, each color as wide as its weight. */
export function strip(swatches) {
  const part = ({ hex, weight, name }) =>
    h("span", { title: `${name} ${hex}`, style: { background: hex, flexGrow: weight * 100 } });
  return h("span", { class: "strip" }, swatches.map(part));
}

/** Call `move` with each position of the pointer that went down in `event`, then `end`. */
export function drag(event, move, end) {
  const target = event.currentTarget;
  const stop = new AbortController();
  const finish = () => {
    stop.abort();
    end();
  };
  target.setPointerCapture(event.pointerId);
  target.addEventListener("pointermove", move, { signal: stop.signal });
  target.addEventListener("pointerup", finish, { signal: stop.signal });
  target.addEventListener("pointercancel", finish, { signal: stop.signal });
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
  return form;
}
