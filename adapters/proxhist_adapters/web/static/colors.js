// The Colors tab: a picker, shares that can be dragged, exclusion and arrangement.

import { get } from "./api.js";
import { $, $$, clamp, drag, h, onSubmit, strip } from "./dom.js";
import { arrangement, state, update, wantedColors } from "./state.js";

const MAX_COLORS = 8;
const SMALLEST_SHARE = 2;
const STEPS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5 };
const PICKER = [
  ...["pink", "peach", "cream", "mint", "light green", "light blue", "lavender", "beige", "white"],
  ...["red", "orange", "yellow", "turquoise", "green", "blue", "magenta", "tan", "gray"],
  ...["maroon", "rust", "mustard", "teal", "olive", "navy", "purple", "brown", "black"],
];

/** Set the colors, with the wanted ones' shares scaled to whole percents that make 100. */
function setColors(given, options) {
  const colors = given.map((color) => ({ ...color }));
  const wanted = colors.filter((color) => !color.excluded);
  const total = wanted.reduce((sum, color) => sum + color.share, 0);
  for (const color of wanted) {
    color.share = Math.max(Math.round((100 * color.share) / total), SMALLEST_SHARE);
  }
  const [largest] = wanted.toSorted((a, b) => b.share - a.share);
  if (largest) largest.share += 100 - wanted.reduce((sum, color) => sum + color.share, 0);
  $("#color-error").textContent = "";
  update({ tab: "colors", colors }, options);
}

const evenShare = () => 100 / Math.max(wantedColors().length, 1);
const without = (name) => state.colors.filter((color) => color.name !== name);

function addColor(name, hex) {
  if (without(name).length < MAX_COLORS) setColors([...without(name), { name, hex, share: evenShare() }]);
  else $("#color-error").textContent = `A search takes at most ${MAX_COLORS} colors.`;
}

export const useColor = (hex) => setColors([{ name: hex, hex, share: 100 }], { step: true });

function shareBar(colors) {
  const bar = strip(colors.map(({ name, hex, share }) => ({ name, hex, weight: share })));
  const handles = colors.slice(0, -1).map((color, i) => {
    const next = colors[i + 1];
    const before = colors.slice(0, i).reduce((sum, { share }) => sum + share, 0);
    const both = color.share + next.share;
    const handle = h("div", {
      class: "handle",
      role: "slider",
      tabindex: 0,
      "aria-label": `Share of ${color.name}, against ${next.name}`,
      "aria-valuemin": SMALLEST_SHARE,
      "aria-valuemax": both - SMALLEST_SHARE,
      "data-key": `handle ${i}`,
    });
    const set = (share) => {
      color.share = clamp(Math.round(share), SMALLEST_SHARE, both - SMALLEST_SHARE);
      next.share = both - color.share;
      handle.style.left = `${before + color.share}%`;
      handle.ariaValueNow = color.share;
      for (const j of [i, i + 1]) {
        bar.children[j].style.flexGrow = colors[j].share * 100;
        $$("#chosen .number")[j].textContent = `${colors[j].share}%`;
      }
    };
    set(color.share);
    handle.addEventListener("keydown", (event) => {
      if (!(event.key in STEPS)) return;
      event.preventDefault();
      set(color.share + STEPS[event.key]);
      update({});
    });
    handle.addEventListener("pointerdown", (down) => {
      const { left, width } = bar.getBoundingClientRect();
      drag(down, ({ clientX }) => set((100 * (clientX - left)) / width - before), () => update({}));
    });
    return handle;
  });
  return colors.length ? [bar, ...handles] : [];
}

function chosenRow(color) {
  const { name, hex, share, excluded } = color;
  const flipped = { ...color, excluded: !excluded, share: evenShare() };
  const flip = () => setColors(state.colors.map((other) => (other === color ? flipped : other)));
  const verb = excluded ? "Include" : "Exclude";
  return h(
    "li",
    { class: excluded ? "row excluded" : "row" },
    h("span", { class: "dot", style: { background: hex } }),
    h("span", { class: "grow cut" }, name),
    !excluded && h("span", { class: "number" }, `${share}%`),
    h("button", { class: "quiet", "aria-label": `${verb} ${name}`, "data-key": `flip ${name}`, onclick: flip }, verb),
    h("button", { class: "icon", "aria-label": `Remove ${name}`, onclick: () => setColors(without(name)) }, "×"),
  );
}

export function showColors() {
  const wanted = wantedColors();
  for (const button of $$("#picker button")) {
    button.ariaPressed = state.colors.some((color) => color.name === button.value);
  }
  $("#chosen").replaceChildren(...state.colors.map(chosenRow));
  $("#shares").replaceChildren(...shareBar(wanted));
  $("#mode").hidden = !wanted.length;
  $(`#mode [value=${state.mode}]`).checked = true;
  $("#background").checked = state.ignoreBackground;
  $("#arrangement").hidden = wanted.length < 2;
  $("#relation").value = arrangement()?.relation ?? "";
  for (const [place, end] of ["a", "b"].entries()) {
    const select = $(`#pair-${end}`);
    select.replaceChildren(...wanted.map(({ name }) => h("option", { value: name }, name)));
    const chosen = wanted.findIndex(({ name }) => name === state.pair[end]);
    select.selectedIndex = chosen < 0 ? place : chosen;
  }
}

export async function loadPicker() {
  const names = await get("colors");
  const button = (name) => {
    const toggle = ({ target }) =>
      target.ariaPressed === "true" ? setColors(without(name)) : addColor(name, names[name]);
    return h("button", { value: name, title: name, "aria-label": name, style: { background: names[name] }, onclick: toggle });
  };
  $("#picker").replaceChildren(...PICKER.map(button));
  $("#color-names").replaceChildren(...Object.keys(names).map((value) => h("option", { value })));
}

onSubmit($("#color-form"), async () => {
  const name = $("#color-text").value.trim().toLowerCase();
  try {
    const found = await get(`colors?${new URLSearchParams({ text: name })}`);
    $("#color-text").value = "";
    addColor(name, found[name]);
  } catch (error) {
    $("#color-error").textContent = error.message;
  }
});
$("#color-well").addEventListener("input", ({ target }) => ($("#color-text").value = target.value));
$("#mode").addEventListener("change", ({ target }) => update({ mode: target.value }));
$("#background").addEventListener("change", ({ target }) => update({ ignoreBackground: target.checked }));
$("#arrangement").addEventListener("change", () =>
  update({ pair: { a: $("#pair-a").value, relation: $("#relation").value, b: $("#pair-b").value } }),
);
