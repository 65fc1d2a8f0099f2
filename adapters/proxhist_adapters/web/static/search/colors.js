// The colors panel: a picker, shares to drag or type, exclusion and arrangement.

import { get, Refusal } from "../core/api.js";
import { clamp, drag, h, within } from "../core/dom.js";
import {
  button,
  checkbox,
  dot,
  form,
  iconButton,
  problem,
  segmented,
  select,
  strip,
  textInput,
} from "../core/parts.js";
import { act, actionOf } from "../core/requests.js";
import { go, setDraft, shown, state } from "../core/state.js";
import { hexOf, MAX_COLORS, pairOf, wanted, withColor, withShare, withShares } from "./palette.js";
import { can, examplesOf } from "./query.js";

const STEPS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5 };
const PICKER = [
  ...["pink", "peach", "cream", "mint", "light green", "light blue", "lavender", "beige", "white"],
  ...["red", "orange", "yellow", "turquoise", "green", "blue", "magenta", "tan", "gray"],
  ...["maroon", "rust", "mustard", "teal", "olive", "navy", "purple", "brown", "black"],
];
const MODES = [
  ["contains", "Contains"],
  ["consists", "Consists of"],
  ["within", "Only these"],
];
const RELATIONS = [
  ["and", "and"],
  ["next_to", "next to"],
  ["apart_from", "apart from"],
];

const without = (name) => state.address.color.filter((color) => color.name !== name);
const remove = (name) =>
  go({
    color: without(name),
    ...(!without(name).length && { mode: "contains", relation: "and", pair: null }),
  });

function add(name, share) {
  const color = withColor(state.address.color, name, share);
  if (color.length > MAX_COLORS) throw new Refusal(`A search takes at most ${MAX_COLORS} colors.`);
  go({ color });
}

function readShare(text) {
  const share = Math.round(text.replace(/%\s*$/, ""));
  if (!(share >= 1 && share <= 100))
    throw new Refusal("A share is a number from 1 to 100, as in red:70.");
  return share;
}

/** A name, hex or rgb(), with a share or not: "#0057b8:70". */
function addTyped(input) {
  const typed = input.value;
  act("color", async (signal) => {
    const [text, share] = typed
      .toLowerCase()
      .split(/:(.*)/)
      .map((part) => part.trim());
    const amount = share === undefined ? null : readShare(share);
    const { [text]: hex } = await get(`colors?${new URLSearchParams({ text })}`, signal);
    const isWord = /^[a-z]/.test(text) && !/\d/.test(text);
    const known = [text, ...Object.keys(state.colorNames)].find((name) => hexOf(name) === hex);
    add((isWord && known) || hex, amount);
    if (input.value === typed) input.value = "";
  });
}

/** The handle between two neighbors moves share from one to the other. */
function handle(colors, i) {
  const [left, right] = [colors[i], colors[i + 1]];
  const before = colors.slice(0, i).reduce((sum, { share }) => sum + share, 0);
  const both = left.share + right.share;
  const changed = (to) => {
    const share = clamp(Math.round(to), 1, both - 1);
    const shares = new Map(colors.map((color) => [color.name, color.share]))
      .set(left.name, share)
      .set(right.name, both - share);
    return { color: withShares(state.address.color, shares) };
  };
  const onkeydown = (event) => {
    if (!Object.hasOwn(STEPS, event.key)) return;
    event.preventDefault();
    go(changed(left.share + STEPS[event.key]), { replace: true });
  };
  const onpointerdown = (down) => {
    const bar = down.currentTarget.parentElement;
    drag(
      down,
      (event) => setDraft(changed(100 * within(bar, event)[0] - before)),
      () => go(state.draft),
    );
  };
  const values = { "aria-valuemin": 1, "aria-valuemax": both - 1, "aria-valuenow": left.share };
  const label = `Share of ${left.name}, against ${right.name}`;
  return h("div", {
    class: "handle",
    role: "slider",
    tabindex: 0,
    "aria-label": label,
    ...values,
    style: { left: `${before + left.share}%` },
    onkeydown,
    onpointerdown,
  });
}

const shareBar = (colors) =>
  h(
    "div",
    { id: "shares" },
    strip(colors.map(({ name, share }) => ({ hex: hexOf(name), weight: share }))),
    colors.slice(1).map((_, i) => handle(colors, i)),
  );

function chosenRow({ name, excluded }, share) {
  const flip = () =>
    go({
      color: state.address.color.map((color) =>
        color.name === name ? { ...color, excluded: !excluded } : color,
      ),
    });
  const onchange = ({ target }) =>
    act("color", () => {
      const color = withShare(state.address.color, name, readShare(target.value));
      target.value = wanted(color).find((each) => each.name === name).share;
      go({ color });
    });
  const verb = excluded ? "Include" : "Exclude";
  return h(
    "li",
    { key: name, class: excluded ? "row excluded" : "row" },
    dot(hexOf(name)),
    h("span", { class: "grow cut" }, name),
    share &&
      h(
        "label",
        { class: "share" },
        h("input", {
          type: "text",
          inputmode: "numeric",
          "aria-label": `Percent of ${name}`,
          value: share,
          onchange,
        }),
        "%",
      ),
    button(verb, flip, { class: "quiet", "aria-label": `${verb} ${name}` }),
    iconButton("close", `Remove ${name}`, () => remove(name)),
  );
}

function arrangement(pair, relation, colors) {
  const options = colors.map(({ name }) => [name, name]);
  // Choosing the other end's color swaps the two.
  const choose = (end) => (name) =>
    go({ pair: name === pair[1 - end] ? pair.toReversed() : pair.with(end, name) });
  return h(
    "div",
    { id: "arrangement", class: "row", role: "group", "aria-label": "Arrangement" },
    select("First color", pair[0], options, choose(0)),
    select("Where it lies", relation, RELATIONS, (relation) => go({ relation, pair })),
    select("Second color", pair[1], options, choose(1)),
  );
}

export function colorsPanel() {
  if (!can("colors")) return null;
  const [address, typed] = [shown(), actionOf("color")];
  const [colors, pair, hasExample] = [
    wanted(address.color),
    pairOf(address),
    examplesOf(address).length > 0,
  ];
  const hasShares = colors.length > 1 && address.mode !== "within";
  const well = (name) => {
    const isChosen = address.color.some((color) => color.name === name);
    const toggle = () => (isChosen ? remove(name) : act("color", () => add(name)));
    return button(null, toggle, {
      title: name,
      "aria-label": name,
      "aria-pressed": isChosen,
      style: { background: hexOf(name) },
    });
  };
  const mix = ({ target }) => (target.form.elements.text.value = target.value);
  return [
    h("h3", {}, hasExample ? "In these colors" : "Search by color"),
    h("div", { class: "picker", role: "group", "aria-label": "Pick a color" }, PICKER.map(well)),
    form(
      ({ text }) => addTyped(text),
      { class: "row" },
      textInput({
        name: "text",
        list: "color-names",
        placeholder: "Name or #hex",
        "aria-label": "Color name, hex or rgb()",
      }),
      h("datalist", { id: "color-names", memo: [state.colorNames] }, () =>
        Object.keys(state.colorNames).map((value) => h("option", { value })),
      ),
      h("input", { type: "color", value: "#2f6fde", "aria-label": "Mix a color", oninput: mix }),
      h("button", {}, "Add"),
    ),
    problem(typed, { canRetry: !(typed.error instanceof Refusal) }),
    hasShares && shareBar(colors),
    address.color.length > 0 &&
      h(
        "ul",
        { id: "chosen" },
        address.color.map((color) =>
          chosenRow(color, hasShares && colors.find(({ name }) => name === color.name)?.share),
        ),
      ),
    colors.length > 0 && segmented("The picture", address.mode, MODES, (mode) => go({ mode })),
    pair && arrangement(pair, address.relation, colors),
    address.color.length > 0 &&
      !hasExample &&
      checkbox("Ignore a plain background", address.subject, (subject) => go({ subject })),
  ];
}
