// Facets: a key's values with their counts, each of which is a filter to click.

import { get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { button, dot, folding, icon, problem } from "../core/parts.js";
import { request } from "../core/requests.js";
import { setControls, state } from "../core/state.js";
import { baseName, date, folderOf, isFact, keyName, number, valueName } from "../core/words.js";
import { hexOf } from "../search/palette.js";
import { facetCondition } from "./conditions.js";

const [FEW, MANY] = [6, 200]; // values shown at first, and after More
const [UNFOLDED_KEYS, LISTED_KEYS] = [2, 12]; // of the user's; the filter builder has them all
const FACTS = [
  "picture.shape",
  "picture.camera",
  "picture.format",
  "picture.colors",
  "picture.monochrome",
];

const keysRequest = () => request("keys", state.collection.count, (signal) => get("keys", signal));

/** The user's keys, then the facts. */
export function collectionKeys() {
  const keys = (keysRequest().value ?? []).filter((key) => key !== "picture.lacks");
  return [...keys.filter((key) => !isFact(key)), ...keys.filter(isFact)];
}

/** Counted again when the collection grows or shrinks. */
const counts = (name, route, body) =>
  request(name, [body, state.collection.count], (signal) => post(route, body, signal));

export const commonValues = (key) => counts(`values ${key}`, "facets", { key, limit: 50 });

const option = (key, words, count, isChosen, onclick, mark = null) =>
  h(
    "li",
    { key },
    button(
      [
        mark,
        h("span", { class: "grow cut" }, words),
        h("span", { class: "number faint" }, number(count)),
      ],
      onclick,
      { "aria-pressed": isChosen },
    ),
  );

/** `draw` gives the options. All but a few wait behind a button. */
function options(key, asked, draw, { few = FEW, className = "options" } = {}) {
  const all = asked.value ? draw(asked.value) : [];
  const showsAll = state.controls[`all of ${key}`];
  return [
    problem(asked, { reveal: false }),
    h("ul", { class: className, "aria-busy": asked.pending }, all.slice(0, showsAll ? MANY : few)),
    asked.value && !all.length && h("small", {}, "Nothing to choose from here."),
    all.length > few &&
      button(showsAll ? "Fewer" : "More", () => setControls({ [`all of ${key}`]: !showsAll }), {
        class: "quiet",
      }),
  ];
}

/** A picture may have any of the chosen values, so the counts ignore this facet's own choice. */
function values(key) {
  const { wanted = [], others, set } = facetCondition(key);
  const isColor = key === "picture.color" || key === "picture.colors";
  const limit = isColor || state.controls[`all of ${key}`] ? MANY : FEW + 1;
  const row = ({ value, count }) => {
    const next = wanted.includes(value)
      ? wanted.filter((other) => other !== value)
      : [...wanted, value];
    const mark = isColor ? dot(hexOf(value)) : h("span", { class: "tick" });
    return option(
      JSON.stringify(value),
      valueName(key, value),
      count,
      wanted.includes(value),
      () => set(next.length && next),
      mark,
    );
  };
  const asked = counts(`facet ${key}`, "facets", { key, where: others, limit });
  // A few numbers, such as ratings, read better in their own order.
  const ordered = (facets) =>
    facets.length <= FEW && facets.every(({ value }) => typeof value === "number")
      ? facets.toSorted((a, b) => b.value - a.value)
      : facets;
  return options(
    key,
    asked,
    (facets) => ordered(facets).map(row),
    isColor ? { few: 8, className: "options colors" } : {},
  );
}

const upButton = (words, onclick) =>
  button([icon("previous"), h("span", { class: "cut" }, words)], onclick, {
    class: "quiet up",
    "aria-label": `Up from ${words}`,
  });

function folders(key) {
  const { wanted: [chosen] = [], set } = facetCondition(key);
  const row = ({ value, count }) => option(value, baseName(value), count, null, () => set([value]));
  const top = counts("top folders", "folders", { where: [] }).value?.folder;
  const parent = chosen && folderOf(chosen);
  return [
    chosen && upButton(baseName(chosen), () => set(parent.length > (top?.length ?? 0) && [parent])),
    options(
      key,
      counts(chosen || state.address.where.length ? "folders" : "top folders", "folders", {
        where: state.address.where,
      }),
      ({ folders }) => folders.map(row),
    ),
  ];
}

/** Years, and the months of the chosen one, newest first. */
function dates(key) {
  const { wanted, others, set } = facetCondition(key, { range: true });
  const chosen = wanted?.gte === wanted?.lte ? wanted?.gte : undefined;
  const year = chosen?.slice(0, 4);
  const draw = (months) => {
    const periods = new Map();
    for (const { value, count } of months.filter(({ value }) => value.startsWith(year ?? ""))) {
      const period = year ? value : value.slice(0, 4);
      periods.set(period, (periods.get(period) ?? 0) + count);
    }
    const choose = (period) => () =>
      set(period === chosen ? { gte: year, lte: year } : { gte: period, lte: period });
    return [...periods]
      .sort()
      .reverse()
      .map(([period, count]) =>
        option(period, date(period), count, year && period === chosen, choose(period)),
      );
  };
  const asked = counts("months", "facets", { key: "picture.month", where: others, limit: null });
  return [
    year && upButton(year, () => set(null)),
    options(key, asked, draw, { few: year ? 12 : FEW }),
  ];
}

export function facets() {
  const keys = collectionKeys();
  const own = keys.filter((key) => !isFact(key)).slice(0, LISTED_KEYS);
  const facet = (key, content, unfolded) =>
    keys.includes(key) && folding(`facet ${key}`, keyName(key), () => content(key), { unfolded });
  return [
    problem(keysRequest(), { reveal: false }),
    facet("picture.color", values, true),
    facet("picture.folder", folders, true),
    facet("picture.taken", dates, true),
    own.map((key, i) => facet(key, values, i < UNFOLDED_KEYS)),
    FACTS.map((key) => facet(key, values, false)),
  ];
}
