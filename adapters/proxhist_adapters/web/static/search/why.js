// The dialog that says why a hit lies where it does.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { dialogHeader, problem, spinner, strip } from "../core/parts.js";
import { storedPicture } from "../core/pictures.js";
import { request } from "../core/requests.js";
import { state } from "../core/state.js";
import { baseName, percent } from "../core/words.js";
import { listingRequest } from "../library/listing.js";
import { framed } from "./box.js";
import { flowChart } from "./flow.js";
import { hexOf, wanted } from "./palette.js";
import { boxOf, examplesOf, kindOf } from "./query.js";
import { sketchCanvas } from "./sketch.js";

const PARTS = { color: "how unlike the colors are", meaning: "how unlike the things are" };

function meters(values, meanings) {
  const total = Math.max(
    Object.values(values).reduce((sum, value) => sum + value, 0),
    1,
  );
  const row = ([name, meaning]) =>
    h(
      "div",
      { class: "penalty" },
      h(
        "span",
        {},
        h("strong", { class: "penalty-name" }, name),
        h("span", { class: "faint" }, meaning),
      ),
      h(
        "div",
        { class: "meter" },
        h("div", { style: { width: `${(100 * values[name]) / total}%` } }),
      ),
      h("span", { class: "number" }, values[name].toFixed(3)),
    );
  return h("div", {}, Object.entries(meanings).map(row));
}

function asked(address) {
  if (kindOf(address) === "sketch") return sketchCanvas(address.stroke);
  const colors = wanted(address.color).map(({ name, share }) => ({
    hex: hexOf(name),
    weight: share,
  }));
  return [
    examplesOf(address).map((example) => framed(example, boxOf(address))),
    colors.length > 0 && strip(colors),
  ];
}

function reasons(why, address) {
  const hasChart = why.query.length > 0 && why.picture.length > 0;
  return [
    why.matched !== null &&
      h(
        "p",
        { class: "verdict" },
        `${percent(why.matched)} of the colors that you searched for found a match.`,
      ),
    kindOf(address) === "sketch" && h("p", {}, "Only the places that you painted count."),
    why.conditions.length > 0 &&
      h(
        "ul",
        { class: "conditions" },
        why.conditions.map(({ holds, text }) =>
          h("li", { class: holds ? "holds" : "fails" }, text),
        ),
      ),
    hasChart && flowChart(why, Math.min(innerWidth - 48, 680)),
    why.parts && meters(why.parts, PARTS),
    why.penalties && meters(why.penalties, state.collection.penalties),
    why.distance !== null &&
      h("small", {}, `Distance ${why.distance.toFixed(3)}, where 0 is a perfect match.`),
  ];
}

export function whyDialog(id) {
  const { value: listing } = listingRequest();
  if (!listing?.query) return null;
  const why = request(`why ${id}`, listing.key, (signal) =>
    post("explain", { ...listing.query, id }, signal),
  );
  const side = (content, caption) =>
    h(
      "figure",
      {},
      h("div", { class: "side" }, content),
      h("figcaption", { class: "cut" }, caption),
    );
  return h(
    "div",
    { key: "why", class: "why" },
    dialogHeader(`Why ${baseName(id)}?`),
    h(
      "div",
      { class: "pair" },
      side(asked(listing.address), "Your search"),
      side(storedPicture(id), baseName(id)),
    ),
    problem(why),
    why.value ? reasons(why.value, listing.address) : why.pending && spinner(),
  );
}
