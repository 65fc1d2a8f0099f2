// The main area: hits, the collection when nothing is asked, duplicates, and what went wrong.

import { post } from "./api.js";
import { useColor } from "./colors.js";
import { $, baseName, counted, h, percent, strip } from "./dom.js";
import { useStored } from "./examples.js";
import { openDetails } from "./explanation.js";
import { photo } from "./pictures.js";
import { arrangement, collection, query, state, wantedColors, where } from "./state.js";

const PAGE = 30;

let running = new AbortController();

function show(title, status, content, more = null) {
  $("#title").textContent = title;
  $("#status").textContent = status;
  if (content) {
    $("#overview").replaceChildren();
    $("#found").replaceChildren(content);
  }
  $("#more").hidden = !more;
  $("#more").onclick = more && (() => run(more));
}

const notice = (title, text, ...rest) =>
  h("div", { class: "notice" }, h("h3", {}, title), h("p", { class: "faint" }, text), rest);

export function showBusy() {
  running.abort();
  $("#results").ariaBusy = true;
}

export function showError(error, retry) {
  const box = notice("That did not work", error.message, h("button", { onclick: retry }, "Try again"));
  box.role = "alert";
  show("No results", "", box);
  $("#results").ariaBusy = false;
}

/** Run one job in place of the one before. */
async function run(job) {
  showBusy();
  const { signal } = (running = new AbortController());
  try {
    await job(signal);
    if (!signal.aborted) $("#results").ariaBusy = false;
  } catch (error) {
    if (!signal.aborted) showError(error, refresh);
  }
}

function card(item, asked = null) {
  const name = baseName(item.id);
  const use = (add) => async () => {
    await useStored(item.id, add);
    $("#results").focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  const [verb, about] = asked ? ["Why?", `Why ${name}?`] : ["Info", `Info on ${name}`];
  return h(
    "li",
    { class: "card" },
    h(
      "button",
      { class: "open", "aria-label": `Search from ${name}`, onclick: use(false) },
      photo(item.id),
      item.palette?.length > 0 && strip(item.palette),
    ),
    h(
      "div",
      { class: "row" },
      h("span", { class: "grow cut name", title: item.id }, name),
      asked && h("span", { class: "number faint" }, item.distance.toFixed(3)),
      h("button", { class: "quiet", "aria-label": about, onclick: () => openDetails(item, asked) }, verb),
    ),
    asked?.ids &&
      h("button", { class: "icon add", title: "Add to the examples", "aria-label": `Add ${name} to the examples`, onclick: use(true) }, "+"),
  );
}

function searchTitle() {
  const { tab, examples, box, colors, mode } = state;
  if (tab === "picture") {
    const what = examples.length > 1 ? `these ${examples.length} pictures` : examples[0].name;
    return box ? `Like a part of ${what}` : `Like ${what}`;
  }
  const list = (some) => new Intl.ListFormat("en").format(some.map((color) => color.name));
  const [wanted, excluded, pair] = [wantedColors(), colors.filter((color) => color.excluded), arrangement()];
  const title = [
    wanted.length && `${mode === "consists" ? "made of" : "with"} ${list(wanted)}`,
    pair && `${pair.a} ${pair.relation.replace("_", " ")} ${pair.b}`,
    excluded.length && `without ${list(excluded)}`,
  ];
  return `Pictures ${title.filter(Boolean).join(", ")}`;
}

async function search(signal, asked, grid = h("ul", { class: "grid" })) {
  const offset = grid.children.length;
  const options = { where: where(), max_distance: state.maxDistance, exact: state.exact };
  const hits = await post("search", { ...asked, ...options, k: PAGE, offset, palettes: true }, signal);
  if (!offset && !hits.length) {
    return show(searchTitle(), "", notice("No picture matches", "Remove a filter, or allow a larger distance."));
  }
  grid.append(...hits.map((hit) => card(hit, asked)));
  const more = hits.length === PAGE ? (next) => search(next, asked, grid) : null;
  show(searchTitle(), `${counted(grid.children.length, "hit")}, nearest first`, offset ? null : grid, more);
}

async function browse(signal, grid = h("ul", { class: "grid" })) {
  const offset = grid.children.length;
  const { count, items } = await post("items", { where: where(), limit: PAGE, offset }, signal);
  const title = state.filters.length ? `${counted(count, "picture")} under this filter` : "The collection";
  if (!count) {
    const empty = state.filters.length
      ? notice("No picture matches", "Remove a filter to see more.")
      : notice("This collection is empty", "Add pictures with: proxhist index FOLDER --db DB");
    return show(title, "", empty);
  }
  grid.append(...items.map((item) => card(item)));
  const more = grid.children.length < count ? (next) => browse(next, grid) : null;
  const colorful = collection.capabilities.includes("colors");
  show(title, `Select a picture${colorful ? " or a color" : ""} to search from it`, offset ? null : grid, more);
  if (colorful && !offset) await showOverview(signal);
}

/** The colors of all pictures under the filter. The pictures do not wait for them. */
async function showOverview(signal) {
  const bar = h("div", { class: "strip" });
  $("#overview").append(bar);
  $("#results").ariaBusy = false;
  const button = ({ hex, name, weight }) => {
    const label = `${name} ${hex}, ${percent(weight)}`;
    const style = { background: hex, flexGrow: weight * 100 };
    return h("button", { title: label, "aria-label": `Search for ${label}`, style, onclick: () => useColor(hex) });
  };
  const swatches = await post("palette", { where: where(), ignore_background: state.ignoreBackground }, signal);
  bar.append(...swatches.map(button));
}

export function findDuplicates(threshold) {
  return run(async (signal) => {
    const groups = await post("duplicates", { where: where(), threshold }, signal);
    const list = h("div");
    const section = (ids) =>
      h(
        "section",
        { class: "group" },
        h("h3", {}, `${ids.length} copies`),
        h("ul", { class: "grid" }, ids.map((id) => card({ id, metadata: {} }))),
      );
    const page = () => {
      const shown = list.children.length;
      list.append(...groups.slice(shown, shown + PAGE).map(section));
      const more = list.children.length < groups.length ? page : null;
      show("Duplicates", counted(groups.length, "group"), shown ? null : list, more);
    };
    if (groups.length) page();
    else show("Duplicates", "", notice("No copies found", "A larger looseness finds more."));
  });
}

export function refresh() {
  const asked = query();
  return run((signal) => {
    if (asked) return search(signal, asked);
    if (state.tab !== "duplicates") return browse(signal);
    return show("Duplicates", "", notice("Look for copies", "Press Find. A large collection takes a while."));
  });
}
