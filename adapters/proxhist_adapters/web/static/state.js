// What is being searched for. It lives in the browser's history, so Back and Reload work.

export const state = {
  tab: "picture",
  examples: [], // {name, preview, croppable, and id or descriptor}
  box: null, // {edges: left, top, right and bottom from 0 to 1, descriptor, preview}
  colors: [], // {name, hex, share in whole percent, excluded}
  mode: "contains",
  pair: { a: "", relation: "", b: "" },
  ignoreBackground: false,
  filters: [], // {label, condition}
  weights: null,
  maxDistance: null,
  exact: false,
  ...history.state,
};

/** What `/api/info` said. */
export const collection = {};

export const changes = new EventTarget();

/** With `step`, Back returns to the state before. */
export function update(change, { step = false } = {}) {
  Object.assign(state, change);
  history[step ? "pushState" : "replaceState"](state, "");
  changes.dispatchEvent(new Event("change"));
}

history.replaceState(state, "");
addEventListener("popstate", (event) => update(event.state ?? {}));

export const wantedColors = () => state.colors.filter((color) => !color.excluded);

export function arrangement() {
  const { a, relation, b } = state.pair;
  const names = wantedColors().map((color) => color.name);
  return relation && names.includes(a) && names.includes(b) ? state.pair : null;
}

/** What a search by example starts from. */
export const activeExamples = () => (state.box ? [state.box] : state.examples);

/** The fields of a request that say what to look for, or null if nothing is asked yet. */
export function query() {
  const { tab, colors } = state;
  const given = activeExamples();
  if (tab === "picture" && given.length) {
    return {
      ids: given.filter((example) => "id" in example).map((example) => example.id),
      descriptors: given.map((example) => example.descriptor).filter(Boolean),
      weights: state.weights,
    };
  }
  if (tab !== "colors" || !colors.length) return null;
  const pair = arrangement();
  return {
    colors: wantedColors().map(({ name, share }) => `${name}:${share}`),
    exclude: colors.filter((color) => color.excluded).map((color) => color.name),
    mode: wantedColors().length ? state.mode : "contains",
    ignore_background: state.ignoreBackground,
    ...(pair && { [pair.relation]: [[pair.a, pair.b]] }),
  };
}

export const where = () => state.filters.map((filter) => filter.condition);

export function addFilter(label, condition) {
  const others = state.filters.filter((filter) => filter.label !== label);
  update({ filters: [...others, { label, condition }] }, { step: true });
}
