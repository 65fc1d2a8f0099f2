// The whole page as a function of the state (core/state.js), and the events that reach all of it.

import { START, writeAddress } from "./core/address.js";
import { get } from "./core/api.js";
import { h, keepingFocus, patch } from "./core/dom.js";
import { button, problem, spinner } from "./core/parts.js";
import { failedPictures, retryPictures } from "./core/pictures.js";
import { cancel, cancelUnused, request } from "./core/requests.js";
import {
  changes,
  closeDialog,
  go,
  redraw,
  rememberScroll,
  restore,
  restoreScroll,
  setControls,
  state,
} from "./core/state.js";
import { signInView, takeLinkedToken } from "./core/token.js";
import { counted } from "./core/words.js";
import { filtersPanel } from "./library/filters.js";
import { resultsView } from "./library/results.js";
import { viewerDialog } from "./library/viewer.js";
import { closeLookDialog } from "./review/close-look.js";
import { reviewPanel, reviewView } from "./review/review.js";
import { colorsPanel } from "./search/colors.js";
import { examplesPanel, uploadFiles } from "./search/examples.js";
import { can } from "./search/query.js";
import { sketchPanel } from "./search/sketch.js";
import { tuningPanel } from "./search/tuning.js";
import { whyDialog } from "./search/why.js";

const RECOUNT_MS = 10_000;

// A phone shows one panel at a time. `first` is the one that a view opens with there.
const VIEWS = {
  search: {
    name: "Search",
    main: resultsView,
    panels: { Picture: examplesPanel, Colors: colorsPanel, Tune: tuningPanel },
  },
  sketch: {
    name: "Sketch",
    main: resultsView,
    panels: { Canvas: sketchPanel, Tune: tuningPanel },
    first: "Canvas",
  },
  duplicates: {
    name: "Duplicates",
    main: reviewView,
    panels: { Options: reviewPanel },
    first: "Options",
  },
};

async function loadCollection(signal) {
  const names = state.collection ? state.colorNames : get("colors", signal);
  [state.collection, state.colorNames] = await Promise.all([get("info", signal), names]);
}

/** A link that this page follows itself, unless it is being opened in another tab. */
function link(change, props, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    cancel("upload");
    go(change);
    scrollTo(0, 0);
  };
  return h(
    "a",
    { href: `./${writeAddress({ ...state.address, pages: 1, ...change })}`, onclick, ...props },
    children,
  );
}

function header() {
  const { address, collection } = state;
  const isOffered = (view) =>
    ({ search: true, sketch: collection.takes_sketches, duplicates: can("colors") })[view];
  const tab = ([view, { name }]) =>
    isOffered(view) && link({ view }, { "aria-current": view === address.view && "page" }, name);
  return h(
    "header",
    { class: "top" },
    h(
      "h1",
      {},
      link(
        START,
        { "aria-label": "proxhist: start over" },
        h("img", { src: "static/icon.svg", alt: "" }),
        h("span", {}, "proxhist"),
      ),
    ),
    collection && h("nav", { "aria-label": "Views" }, Object.entries(VIEWS).map(tab)),
    h("span", { id: "count", class: "faint" }, collection && counted(collection.count, "picture")),
    h("a", { href: "docs" }, "API"),
  );
}

function aside({ panels, first }) {
  const control = `panel of ${state.address.view}`;
  const open = state.controls[control] ?? first;
  const drawn = Object.entries({ ...panels, Filters: filtersPanel })
    .map(([label, panel]) => [label, panel()])
    .filter(([, content]) => content);
  const section = ([label, content]) =>
    h("section", { key: label, "aria-label": label, class: label === open && "open" }, content);
  const tab = ([label]) =>
    button(label, () => setControls({ [control]: label === open ? "" : label }), {
      key: label,
      "aria-expanded": label === open,
    });
  return h(
    "aside",
    { "aria-label": "What to look for", class: drawn.some(([label]) => label === open) && "open" },
    h("div", { key: state.address.view, class: "panels" }, drawn.map(section)),
    h("div", { class: "panel-tabs" }, drawn.map(tab)),
  );
}

function dialog() {
  const { open, why, compare } = state.address;
  const content =
    (open && viewerDialog(open)) ||
    (why && whyDialog(why)) ||
    (compare && closeLookDialog(compare));
  const props = {
    "aria-labelledby": "dialog-title",
    closedby: "any", // also by a click beside it
    after: (element) => (content ? element.open || element.showModal() : element.close()),
    onclose: ({ target }) => content && !target.open && closeDialog(),
  };
  return h("dialog", props, content);
}

function page() {
  if (state.locked) return [signInView()];
  const collection = request("collection", null, loadCollection);
  if (!state.collection)
    return [
      false,
      header(),
      h("main", { class: "notice", "aria-busy": true }, problem(collection) || spinner()),
    ];
  const view = VIEWS[state.address.view];
  const failed = failedPictures().length;
  const retry = () => (retryPictures(), redraw());
  return [
    button("Skip to the results", () => document.querySelector("main").focus(), { class: "skip" }),
    header(),
    h("div", { class: "layout", "data-view": state.address.view }, aside(view), view.main()),
    failed > 0 &&
      h(
        "div",
        { class: "toast", role: "status" },
        `${counted(failed, "picture")} did not load.`,
        button("Load again", retry),
      ),
    dialog(),
  ];
}

changes.addEventListener("draw", () => {
  keepingFocus(() => patch(document.getElementById("page"), page()));
  cancelUnused();
  if (document.querySelector("main[aria-busy=false]")) restoreScroll();
});

// Others may index while the page is open.
function recount() {
  const asked = state.requests.get("collection");
  if (document.hidden || !asked || asked.pending) return;
  asked.retry();
  retryPictures();
}
setInterval(recount, RECOUNT_MS);
addEventListener("focus", recount);
addEventListener("online", recount);
addEventListener("settled", ({ target }) => target.matches("[shows=failure]") && redraw());

let resting;
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(rememberScroll, 150);
});
addEventListener("beforeunload", rememberScroll);

addEventListener("paste", ({ clipboardData }) => uploadFiles(clipboardData.files));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  uploadFiles(event.dataTransfer.files, { add: Boolean(event.target.closest?.("#drop")) });
});

function arrive() {
  clearTimeout(resting);
  takeLinkedToken();
  restore();
}
addEventListener("popstate", arrive);
arrive();
