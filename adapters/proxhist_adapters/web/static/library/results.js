// The main area of a search or of the library: what was asked, and the grid of pictures.

import { START } from "../core/address.js";
import { Refusal } from "../core/api.js";
import { h } from "../core/dom.js";
import { button, icon, iconButton, notice, problem, spinner, strip } from "../core/parts.js";
import { storedPicture } from "../core/pictures.js";
import { go, state } from "../core/state.js";
import { baseName, counted, date, number } from "../core/words.js";
import { MAX_EXAMPLES, useStored } from "../search/examples.js";
import { examplesOf, kindOf } from "../search/query.js";
import { resetTuning, tunings } from "../search/tuning.js";
import { conditionWords, removeFilter } from "./conditions.js";
import { listingRequest, PAGE, refresh } from "./listing.js";

let focusAt = null; // the place of the card that takes the focus after Show more

function card(item, canAdd) {
  const [name, isHit] = [baseName(item.id), "distance" in item];
  return h(
    "li",
    { key: item.id, class: "card" },
    button(
      [storedPicture(item.id), item.palette.length > 0 && strip(item.palette)],
      () => go({ open: item.id }),
      { class: "open", "aria-label": `Open ${name}` },
    ),
    h(
      "div",
      { class: "actions" },
      iconButton("search", `Search from ${name}`, () => useStored(item.id)),
      canAdd &&
        iconButton("plus", `Add ${name} to the examples`, () => useStored(item.id, { add: true })),
    ),
    h(
      "div",
      { class: "row" },
      h("span", { class: "grow cut name", title: item.id }, name),
      h(
        "span",
        { class: "number faint" },
        isHit ? item.distance.toFixed(2) : item.picture.taken && date(item.picture.taken),
      ),
      isHit &&
        button("Why?", () => go({ why: item.id }), {
          class: "quiet",
          "aria-label": `Why ${name}?`,
        }),
    ),
  );
}

/** A grid in blocks of one page. The browser skips those off the screen, and so does `patch`. */
function grid(listing, from, to, canAdd) {
  const blocks = [];
  for (let start = from; start < to; start += PAGE) {
    const end = Math.min(start + PAGE, to);
    const cards = () => listing.items.slice(start, end).map((item) => card(item, canAdd));
    blocks.push(
      h(
        "ul",
        {
          key: start,
          class: "grid",
          style: { "--cards": end - start },
          memo: [listing, end, canAdd],
        },
        cards,
      ),
    );
  }
  return blocks;
}

/** Where the real matches end: the place of the first near miss. */
function realCount({ items }) {
  const place = items.findIndex((item) => item.near_miss);
  return place < 0 ? items.length : place;
}

function summary(listing) {
  const [count, real] = [listing.items.length, realCount(listing)];
  if (!listing.query)
    return `${counted(listing.total, "picture")}${listing.items[0]?.picture.taken ? ", newest first" : ""}`;
  if (real < count) return counted(real, "match", "matches");
  return listing.ended ? `${counted(count, "hit")}, best first` : `The best ${number(count)}`;
}

function found(listing) {
  const { address, items } = listing;
  if (!state.collection.count)
    return notice("This collection is empty", "Add pictures with: proxhist index FOLDER --db DB");
  if (!items.length)
    return notice(
      "No picture matches",
      address.max === null
        ? "Remove a filter or a color to see more."
        : "Allow a larger distance, or remove a filter.",
    );
  const [real, examples] = [realCount(listing), examplesOf(address).length];
  const canAdd = examples > 0 && examples < MAX_EXAMPLES;
  const mark = real
    ? "The real matches end here. These are the nearest misses."
    : "No picture really matches. These are the nearest misses.";
  return [
    grid(listing, 0, real, canAdd),
    real < items.length && h("p", { class: "mark" }, mark),
    grid(listing, real, items.length, canAdd),
  ];
}

/** Each filter and setting that is on, as a button that takes it off. */
export function chips(settings = []) {
  const chip = (words, remove) =>
    h(
      "li",
      { key: words },
      button([h("span", { class: "cut" }, words), icon("close")], remove, {
        "aria-label": `Remove ${words}`,
      }),
    );
  const all = [
    ...state.address.where.map((condition) =>
      chip(conditionWords(condition), () => removeFilter(condition)),
    ),
    ...settings.map(([field, words]) => chip(words, () => resetTuning(field))),
  ];
  return (
    all.length > 0 &&
    h("ul", { id: "applied", class: "chips", "aria-label": "Filters and settings" }, all)
  );
}

function remarks(listing, isCurrent) {
  const { address, collection, uploads } = state;
  const remark = (words, ...rest) =>
    h("p", { class: "remark", role: "status" }, h("span", {}, words), rest);
  return [
    address.view === "search" &&
      address.upload.some((key) => !uploads[key]) &&
      remark(
        "This search began with an uploaded picture, which a link cannot hold. Choose that picture again.",
      ),
    address.view === "sketch" &&
      !kindOf(address) &&
      remark("Paint where the colors should be, such as sky above and sand below."),
    isCurrent &&
      listing.madeAtCount !== collection.count &&
      remark("The collection has changed.", button("Refresh", refresh)),
  ];
}

function moreButton({ pending, error, value: listing }) {
  const more = () => {
    if (pending) return;
    focusAt = listing.items.length;
    // Past a shortlist's reach each request scores every picture, so it had better bring many.
    const isFar = listing.query && listing.offset >= state.collection.max_hits;
    go({ pages: Math.floor(listing.offset / PAGE) + (isFar ? 10 : 1) }, { replace: true });
  };
  return (
    !listing.ended &&
    !error &&
    button(pending ? spinner() : "Show more", more, { id: "more", "aria-label": "Show more" })
  );
}

/** Reading goes on with the first new card, unless the focus has been taken elsewhere. */
function focusNewCard(main) {
  const next = main.querySelectorAll(".card .open")[focusAt];
  const isFree =
    document.activeElement === document.body || document.activeElement.matches("main, #more");
  if (next && isFree) next.focus({ preventScroll: true });
  focusAt = null;
}

export function resultsView() {
  const asked = listingRequest();
  const { value: listing, isCurrent, pending, error } = asked;
  const isHopeless = error instanceof Refusal;
  return h(
    "main",
    {
      tabindex: -1,
      "aria-busy": pending,
      class: !isCurrent && "outdated",
      after: (main) => focusAt !== null && !pending && focusNewCard(main),
    },
    !isCurrent &&
      problem(asked, {
        before: listing ? "The new search failed, so this is still the last one. " : "",
        canRetry: !isHopeless,
      }),
    !listing && isHopeless && button("Start over", () => go(START)),
    h(
      "div",
      { class: "heading" },
      h("h2", { id: "title" }, listing?.title),
      h("p", { id: "status", class: "faint", role: "status" }, listing && summary(listing)),
      pending && !isCurrent && spinner(),
    ),
    chips(tunings(state.address)),
    remarks(listing, isCurrent),
    h("div", { id: "found" }, listing && found(listing)),
    isCurrent && h("div", { class: "end" }, problem(asked), moreButton(asked)),
  );
}
