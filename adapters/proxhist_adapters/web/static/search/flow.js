// The chart of an explanation: the query's colors, the picture's, and ribbons between matches.

import { h } from "../core/dom.js";
import { percent } from "../core/words.js";

const SCALE = 220; // pixels for the whole of a picture
const [BAR, GAP, LINE] = [18, 3, 15]; // pixels
const LABELLED = 0.025; // whatever rounds to 3%

/** One bar for each name, since several examples repeat theirs. `places` maps swatches to bars. */
function merged(swatches) {
  const names = [...new Set(swatches.map(({ name }) => name))];
  const bars = names.map((name) => {
    const own = swatches
      .filter((swatch) => swatch.name === name)
      .sort((a, b) => b.weight - a.weight);
    const total = (field) => own.reduce((sum, swatch) => sum + swatch[field], 0);
    return { name, hex: own[0].hex, weight: total("weight"), unmatched: total("unmatched") };
  });
  return { bars, places: swatches.map(({ name }) => names.indexOf(name)) };
}

/** Give each bar its `top`. A labelled bar gets at least a line's room. Gives the total height. */
function stack(bars) {
  let y = 0;
  for (const bar of bars) {
    const room = Math.max(bar.weight * SCALE, bar.weight >= LABELLED ? LINE : 0);
    bar.top = y + (room - bar.weight * SCALE) / 2;
    y += room + (bar.weight >= LABELLED ? GAP : 1);
  }
  return y;
}

function drawnBar({ name, hex, weight, unmatched, top }, x, isLeft) {
  const title = h(
    "title",
    {},
    `${name} ${hex}: ${percent(weight)}, ${percent(unmatched)} with no match`,
  );
  const label = isLeft ? { x: x - 6, "text-anchor": "end" } : { x: x + BAR + 6 };
  return h(
    "g",
    { class: isLeft ? "ours" : "theirs" },
    h(
      "rect",
      {
        x: isLeft ? x : x + 0.6 * BAR,
        y: top,
        width: 0.4 * BAR,
        height: weight * SCALE,
        fill: hex,
      },
      title,
    ),
    h(
      "rect",
      { x, y: top, width: BAR, height: Math.max(weight - unmatched, 0) * SCALE, fill: hex },
      title,
    ),
    weight >= LABELLED &&
      h("text", { ...label, y: top + (weight * SCALE) / 2 }, `${name} ${percent(weight)}`),
  );
}

export function flowChart({ query, picture, matches }, width) {
  const [left, right] = [merged(query), merged(picture)];
  const height = Math.max(stack(left.bars), stack(right.bars));
  const [start, middle] = [Math.min(160, 0.4 * width), width / 2];
  const end = width - start;
  const [leftTops, rightTops] = [left, right].map(({ bars }) => bars.map((bar) => bar.top));
  const ribbons = left.bars.flatMap((from, i) =>
    right.bars.map((to, j) => {
      const weight = matches.reduce(
        (sum, match) =>
          sum +
          (left.places[match.query] === i && right.places[match.picture] === j) * match.weight,
        0,
      );
      const [a, b, size] = [leftTops[i], rightTops[j], weight * SCALE];
      leftTops[i] += size;
      rightTops[j] += size;
      const d = `M${start},${a} C${middle},${a} ${middle},${b} ${end},${b} v${size}
        C${middle},${b + size} ${middle},${a + size} ${start},${a + size} z`;
      return (
        weight > 0 &&
        h(
          "path",
          { d, fill: to.hex },
          h("title", {}, `${from.name} matches ${to.name}: ${percent(weight)} of the area`),
        )
      );
    }),
  );
  return [
    h(
      "svg",
      {
        class: "flow",
        viewBox: `0 0 ${width} ${height}`,
        role: "group",
        "aria-label": "Matching colors",
      },
      ribbons,
      left.bars.map((bar) => drawnBar(bar, start - BAR, true)),
      right.bars.map((bar) => drawnBar(bar, end, false)),
    ),
    h(
      "small",
      { class: "legend" },
      "Ribbons join matching colors. The narrow part of a bar found no match.",
    ),
  ];
}
