// The groups of a review, what the user decided about them, and the list that comes of it.

import { bytesOf, post } from "../core/api.js";
import { request } from "../core/requests.js";
import { redraw, state } from "../core/state.js";

const LONGEST_PAUSE_MS = 1000;

/** The server goes on with a review between requests and keeps it, so Reload only asks again. */
async function finished(review, signal) {
  for (let pause = 50; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    const { groups, progress } = await post("review", review, signal);
    state.controls.reviewProgress = progress;
    if (groups) return { groups, run: review.run };
    redraw();
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

export function reviewRequest() {
  const { review } = state.address;
  return review ? request("review", review, (signal) => finished(review, signal)) : {};
}

/** A group as it is shown. Only the first picture or a copy of it can be the one to keep. */
export function decided(members) {
  const { keep, skip } = state.address;
  const same = members.filter(({ kind }) => kind !== "version");
  const keeper = same.find(({ id }) => keep.includes(id)) ?? same[0];
  const [{ id: first, verified }] = members;
  const [copies, isSkipped] = [same.filter((member) => member !== keeper), skip.includes(first)];
  return {
    first,
    keeper,
    same,
    copies,
    versions: members.filter(({ kind }) => kind === "version"),
    verified,
    isSkipped,
    // A path with a line break would be read as two other paths.
    listed: verified && !isSkipped ? copies.filter(({ path }) => path && !/[\r\n]/.test(path)) : [],
  };
}

const listedPaths = ({ groups }) =>
  groups.flatMap((members) => decided(members).listed).map(({ path }) => path);

/** What is listed on the page and still true of the files, so never the last copy of a picture. */
export async function downloadList(signal) {
  const asked = reviewRequest();
  const seen = new Set(listedPaths(asked.value));
  asked.value = await finished(state.address.review, signal);
  const lines = listedPaths(asked.value)
    .filter((path) => seen.has(path))
    .map((path) => bytesOf(`${path}\n`));
  const href = URL.createObjectURL(new Blob(lines, { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: "copies.txt" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
