// The dialog that shows a picture's metadata and, for a hit, why it lies where it does.

import { post } from "./api.js";
import { $, baseName, h, percent, strip, svg } from "./dom.js";
import { photo } from "./pictures.js";
import { activeExamples, addFilter, state } from "./state.js";

const HEIGHT = 230;
const GAP = 4;
const BAR = 20;
const PENALTIES = {
  mismatch: ["Mismatch", "colors that find no match"],
  global: ["Global", "each color's own properties"],
  spatial: ["Spatial", "which color lies near which"],
};

const dialog = $("#why");

/** One side's bars and labels, and where each bar starts. */
function bars(swatches, scale, x, onLeft) {
  const [shapes, tops] = [[], []];
  let [y, labeled] = [0, -Infinity];
  for (const { hex, name, weight, unmatched } of swatches) {
    const height = weight * scale;
    const title = () => svg("title", {}, `${name} ${hex}: ${percent(weight)}, ${percent(unmatched)} with no match`);
    const matched = Math.max(weight - unmatched, 0) * scale;
    shapes.push(
      svg("rect", { x: onLeft ? x : x + BAR * 0.6, y, width: BAR * 0.4, height, fill: hex }, title()),
      matched >= 1 && svg("rect", { x, y, width: BAR, height: matched, fill: hex }, title()),
    );
    if (y + height / 2 >= labeled + 13) {
      labeled = y + height / 2;
      const place = onLeft ? { x: x - 6, "text-anchor": "end" } : { x: x + BAR + 6 };
      shapes.push(svg("text", { ...place, y: labeled }, `${name} ${percent(weight)}`));
    }
    tops.push(y);
    y += height + GAP;
  }
  return [shapes, tops];
}

function flow({ query, picture, matches }, width) {
  const scale = HEIGHT - GAP * (Math.max(query.length, picture.length) - 1);
  const start = Math.min(170, width * 0.37);
  const [end, middle] = [width - start, width / 2];
  const [leftShapes, left] = bars(query, scale, start - BAR, true);
  const [rightShapes, right] = bars(picture, scale, end, false);
  const ribbons = matches
    .toSorted((a, b) => a.query - b.query || a.picture - b.picture)
    .map((match) => {
      const [a, b, size] = [left[match.query], right[match.picture], match.weight * scale];
      left[match.query] += size;
      right[match.picture] += size;
      const d = `M${start},${a} C${middle},${a} ${middle},${b} ${end},${b} v${size}
        C${middle},${b + size} ${middle},${a + size} ${start},${a + size} z`;
      const [from, to] = [query[match.query], picture[match.picture]];
      const words = `${from.name} matches ${to.name}: ${percent(match.weight)} of the area, ${percent(match.similarity)} alike`;
      return svg("path", { d, fill: to.hex, role: "img" }, svg("title", {}, words));
    });
  const frame = { class: "flow", viewBox: `0 0 ${width} ${HEIGHT}`, role: "group", "aria-label": "Matching colors" };
  return [
    svg("svg", frame, ribbons, leftShapes, rightShapes),
    h("p", { class: "legend faint" }, "Ribbons join matching colors. Narrow bars found no match."),
  ];
}

function penalties({ penalties, distance }) {
  const row = ([key, [name, meaning]]) =>
    h(
      "div",
      { class: "penalty" },
      h("span", {}, h("strong", {}, `${name} `), h("span", { class: "faint" }, meaning)),
      h("div", { class: "meter" }, h("div", { style: { width: `${(100 * penalties[key]) / Math.max(distance, 1)}%` } })),
      h("span", { class: "number" }, penalties[key].toFixed(3)),
    );
  return h("div", {}, Object.entries(PENALTIES).map(row));
}

function pair(id, why) {
  const asked = state.tab === "colors"
    ? strip(why.query)
    : activeExamples().map(({ preview }) => h("img", { class: "photo", src: preview, alt: "" }));
  const side = (content, caption) =>
    h("figure", {}, h("div", { class: "side" }, content), h("figcaption", { class: "cut" }, caption));
  return h("div", { class: "pair" }, side(asked, "Query"), side(photo(id), baseName(id)));
}

/** Each value that a filter can ask for is a button that does so. */
function details({ id, metadata }) {
  const chips = Object.entries(metadata).flatMap(([key, values]) =>
    [values].flat().map((value) => {
      const label = `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`;
      const filter = () => {
        dialog.close();
        addFilter(label, { [key]: value });
      };
      const action = typeof value === "object" ? { disabled: "" } : { title: "Keep only these", onclick: filter };
      return h("li", {}, h("button", action, h("span", { class: "cut" }, label)));
    }),
  );
  return [chips.length > 0 && h("ul", { class: "chips" }, chips), h("p", { class: "path faint" }, id)];
}

/** `query` is null for a picture that is not a hit. */
export async function openDetails(item, query) {
  const body = h("div", { id: "why-body" }, query && h("p", { class: "faint" }, "Comparing…"));
  const show = (...parts) => body.replaceChildren(...[...parts, details(item)].flat().filter(Boolean));
  $("#why-body").replaceWith(body);
  $("#why-title").textContent = query ? `Distance ${item.distance.toFixed(3)}` : baseName(item.id);
  dialog.showModal();
  if (!query) return show(h("div", { class: "stage" }, photo(item.id)), item.palette && strip(item.palette));
  try {
    const why = await post("explain", { ...query, id: item.id });
    show(pair(item.id, why), why.picture.length > 0 && flow(why, body.clientWidth), why.penalties && penalties(why));
  } catch (error) {
    show(h("p", { class: "error", role: "alert" }, error.message));
  }
}

$("#why-close").addEventListener("click", () => dialog.close());
dialog.addEventListener("click", ({ target, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const outside = clientX < left || clientX > right || clientY < top || clientY > bottom;
  if (target === dialog && outside) dialog.close();
});
