// The page's one state. Views only read it; it changes through the functions here and in
// requests.js, and each change draws the page again.

import { readAddress, START, writeAddress } from "./address.js";

export const state = {
  address: START, // what a link holds
  draft: {}, // a change to the address that is still being dragged
  uploads: {}, // by key: {name, descriptor, preview}. The browser's history keeps them.
  scroll: null, // where to scroll once the results are there
  requests: new Map(), // by name: what is in flight, has arrived or has failed
  collection: null, // what /api/info said last
  colorNames: {}, // the hex of each
  locked: false, // whether the server wants a token first
  controls: {}, // what no link needs, such as the brush, and which sections are unfolded
};

export const changes = new EventTarget();

const DIALOGS = ["open", "why", "compare"];
const SAME_RESULTS = [...DIALOGS, "pages", "keep", "skip"]; // fields that start no new search
const NO_DIALOG = Object.fromEntries(DIALOGS.map((name) => [name, null]));

let drawing = false;

export function redraw() {
  if (drawing) return;
  drawing = true;
  queueMicrotask(() => {
    drawing = false;
    changes.dispatchEvent(new Event("draw"));
  });
}

/** The address, as the controls should show it at this moment. */
export const shown = () => ({ ...state.address, ...state.draft });

export function setControls(change) {
  Object.assign(state.controls, change);
  redraw();
}

export function setDraft(change) {
  state.draft = change;
  redraw();
}

/** Change the address. Back undoes it, unless it `replace`s the last step. */
export function go(change, { replace = false } = {}) {
  const before = writeAddress(state.address);
  const asks = Object.keys(change).filter((name) => !SAME_RESULTS.includes(name));
  const isNewSearch = asks.some(
    (name) => writeAddress({ ...state.address, [name]: change[name] }) !== before,
  );
  const fragment = writeAddress({
    ...state.address,
    ...(asks.length && NO_DIALOG),
    ...(isNewSearch && { pages: 1 }),
    ...change,
  });
  state.draft = {};
  if (fragment !== before) {
    const address = readAddress(fragment);
    const uploads = Object.fromEntries(address.upload.map((key) => [key, state.uploads[key]]));
    const opensDialog = replace ? history.state?.opensDialog : DIALOGS.some((name) => change[name]);
    if (!replace) rememberScroll();
    const entry = { uploads, opensDialog, scroll: isNewSearch ? 0 : scrollY };
    history[replace ? "replaceState" : "pushState"](entry, "", location.pathname + fragment);
    state.address = address;
    if (isNewSearch) {
      state.scroll = null;
      scrollTo(0, 0);
      changes.dispatchEvent(new Event("search"));
    }
  }
  redraw();
}

export function closeDialog() {
  if (history.state?.opensDialog) history.back();
  else go(NO_DIALOG, { replace: true }); // it came in a link, so there is no step to undo
}

/** Take the state from the browser's current entry: at the start, and after Back or Forward. */
export function restore() {
  const [address, { review, keep, skip }] = [readAddress(location.hash), state.address];
  // Choices in a review are no steps: Back, as out of a dialog in which one was made, keeps them.
  if (history.state && review && review.run === address.review?.run) {
    history.replaceState(
      history.state,
      "",
      location.pathname + writeAddress(Object.assign(address, { keep, skip })),
    );
  }
  Object.assign(state.uploads, history.state?.uploads);
  Object.assign(state, { address, draft: {}, scroll: history.state?.scroll ?? 0 });
  changes.dispatchEvent(new Event("restore"));
  redraw();
}

export function rememberScroll() {
  if (state.scroll === null) history.replaceState({ ...history.state, scroll: scrollY }, "");
}

/** Call when the results of the address are on the page. */
export function restoreScroll() {
  if (state.scroll !== null) scrollTo(0, state.scroll);
  state.scroll = null;
}
