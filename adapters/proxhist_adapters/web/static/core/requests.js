// Work that takes time, as a part of the state. Each has a name, and is
// {pending, value, error, retry}, so that a view can show it, or its failure, where it belongs.

import { changes, redraw, state } from "./state.js";

const asked = new Set(); // the names that views have asked for in this drawing

function start(name, work, fields) {
  const stop = new AbortController();
  const entry = { ...fields, stop, pending: true, error: null };
  entry.retry = () => {
    entry.stop.abort();
    start(name, work, { ...fields, value: entry.value });
    redraw();
  };
  state.requests.set(name, entry);
  (async () => {
    try {
      entry.value = await work(stop.signal);
    } catch (error) {
      entry.error = error;
    }
    entry.pending = false;
    if (!stop.signal.aborted) redraw();
  })();
  return entry;
}

/**
 * The data that a view shows. `load(signal)` runs when `key` changes, and cancels the load for the
 * key before it, whose answer is never seen. The last good value stays until the next arrives.
 */
export function request(name, key, load) {
  const [entry, written] = [state.requests.get(name), JSON.stringify(key)];
  asked.add(name);
  if (entry?.key === written) return entry;
  entry?.stop.abort();
  return start(name, load, { key: written, value: entry?.value });
}

/** Something that the user did, such as an upload. `actionOf(name)` tells how it went. */
export function act(name, work) {
  start(name, work, { isAction: true });
  redraw();
}

export const actionOf = (name) => state.requests.get(name) ?? {};

export function cancel(name) {
  state.requests.get(name)?.stop.abort();
  state.requests.delete(name);
}

function cancelEach(isOver) {
  for (const [name, entry] of state.requests) if (isOver(entry, name)) cancel(name);
}

/** Call after each drawing: what no view shows any more is not worth waiting for. */
export function cancelUnused() {
  cancelEach((entry, name) => !entry.isAction && !asked.has(name));
  asked.clear();
}

// A new search outdates the messages of earlier actions. Back also stops those that still run.
changes.addEventListener("search", () => cancelEach((entry) => entry.isAction && entry.error));
changes.addEventListener("restore", () => cancelEach((entry) => entry.isAction));
