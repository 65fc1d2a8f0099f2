// Small pieces that several views use.

import { h } from "./dom.js";
import { setControls, state } from "./state.js";

const ICONS = {
  close: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  upload: "M12 15V4M8 8l4-4 4 4M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4",
  download: "M12 4v11M8 11l4 4 4-4M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
};

export const icon = (name) =>
  h(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true },
    h("path", { d: ICONS[name] }),
  );

export const button = (words, onclick, props = {}) =>
  h("button", { type: "button", onclick, ...props }, words);

export const iconButton = (name, label, onclick, props = {}) =>
  button(icon(name), onclick, { class: "round", "aria-label": label, title: label, ...props });

/** `action` gets the form's controls. */
export function form(action, props, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    action(event.target.elements);
  };
  return h("form", { ...props, onsubmit }, children);
}

export const textInput = (props) =>
  h("input", {
    type: "text",
    autocomplete: "off",
    autocapitalize: "off",
    required: true,
    ...props,
  });

/** `options` are pairs of a value and its words. */
export const select = (label, value, options, choose) =>
  h(
    "select",
    { "aria-label": label, value, onchange: ({ target }) => choose(target.value) },
    options.map(([value, words]) => h("option", { key: value, value }, words)),
  );

export function segmented(label, chosen, options, choose) {
  const option = ([value, words]) =>
    h(
      "label",
      {},
      h("input", {
        type: "radio",
        name: label,
        checked: value === chosen,
        onchange: () => choose(value),
      }),
      words,
    );
  return h(
    "div",
    { class: "segmented", role: "radiogroup", "aria-label": label },
    options.map(option),
  );
}

export const checkbox = (words, checked, set, hint) =>
  h(
    "label",
    { class: "check" },
    h("input", { type: "checkbox", checked, onchange: ({ target }) => set(target.checked) }),
    h("span", {}, words, hint && h("small", {}, hint)),
  );

export const slider = (label, value, set, props = {}) =>
  h("input", {
    type: "range",
    "aria-label": label,
    min: 0,
    max: 1,
    step: 0.05,
    ...props,
    value,
    onchange: ({ target }) => set(target.valueAsNumber),
  });

/** A section that folds. `content` is only called while it is unfolded. */
export function folding(name, summary, content, { unfolded = false } = {}) {
  const control = `unfolded ${name}`;
  const open = state.controls[control] ?? unfolded;
  const ontoggle = ({ target }) => setControls({ [control]: target.open });
  return h("details", { key: name, open, ontoggle }, h("summary", {}, summary), open && content());
}

/** A request's failure, if it has failed. With `reveal`, it scrolls into view when it appears. */
export function problem({ error, retry }, { before = "", canRetry = true, reveal = true } = {}) {
  const after = (element) => reveal && element.scrollIntoView({ block: "nearest" });
  return (
    error &&
    h("div", { class: "problem", role: "alert", memo: [error], after }, () => [
      h("span", {}, before, error.message),
      canRetry && button("Try again", retry),
    ])
  );
}

export const notice = (title, text, ...rest) =>
  h("div", { class: "notice" }, h("h3", {}, title), h("p", { class: "faint" }, text), rest);

export const spinner = () => h("span", { class: "spinner", role: "img", "aria-label": "Loading" });

export const dot = (color) => h("span", { class: "dot", style: { background: color } });

/** A palette, each color as wide as its weight. One element, since a grid has thousands. */
export function strip(swatches) {
  const total = swatches.reduce((sum, { weight }) => sum + weight, 0);
  let end = 0;
  const stops = swatches.map(({ hex, weight }) => `${hex} 0 ${(100 * (end += weight)) / total}%`);
  return h("span", {
    class: "strip",
    style: { "background-image": `linear-gradient(90deg, ${stops})` },
  });
}

export const dialogHeader = (title, ...controls) =>
  h(
    "header",
    { class: "row" },
    h("h2", { id: "dialog-title", class: "grow cut", title }, title),
    controls,
    iconButton("close", "Close", ({ target }) => target.closest("dialog").close(), {
      autofocus: true,
    }),
  );
