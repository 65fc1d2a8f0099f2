// The canvas to paint a sketch on. The hits follow a stroke while it is being drawn.

import { drag, h, within } from "../core/dom.js";
import { button, segmented } from "../core/parts.js";
import { go, setControls, setDraft, shown, state } from "../core/state.js";
import { counted } from "../core/words.js";
import { listingRequest } from "../library/listing.js";
import { HEIGHT, paint, WIDTH } from "./strokes.js";

const FOLLOW_MS = 400;
const LEAST_STEP = 2; // between a stroke's points, on the grid

// Duller than the named colors, since these stand for things in photos: sky, grass, sand, skin.
const PAINTS = {
  "pale sky": "#b5d3ee",
  sky: "#5f9bdc",
  sea: "#24589c",
  lagoon: "#37a3a8",
  grass: "#6c9a3a",
  forest: "#2c4f26",
  sand: "#dcc69a",
  earth: "#7a5232",
  skin: "#dba585",
  red: "#c22a26",
  orange: "#e67f24",
  yellow: "#edcb3a",
  pink: "#e58fb4",
  purple: "#6f4596",
  white: "#f6f6f6",
  gray: "#8a8a8a",
  black: "#121212",
};
const BRUSHES = [
  ["6", "Fine"],
  ["13", "Medium"],
  ["24", "Broad"],
  ["eraser", "Eraser"],
];
const ERASER_WIDTH = 13;

const tools = () => ({ brush: "13", paint: PAINTS.sky, ...state.controls });

export const sketchCanvas = (strokes, props = {}) =>
  h("canvas", {
    class: "sketch",
    width: 10 * WIDTH,
    height: 10 * HEIGHT,
    memo: [strokes],
    after: (canvas) => paint(canvas, strokes),
    ...props,
  });

function startStroke(down) {
  if (down.button || !down.isPrimary) return;
  const [canvas, before, { brush, paint }] = [down.currentTarget, state.address.stroke, tools()];
  const stroke = {
    ...(brush === "eraser" ? { hex: null, width: ERASER_WIDTH } : { hex: paint, width: +brush }),
    points: [],
  };
  let searched = false;
  const extend = (event) => {
    const [x, y] = within(canvas, event).map((share, axis) =>
      Math.round(share * ([WIDTH, HEIGHT][axis] - 1)),
    );
    const [lastX, lastY] = stroke.points.at(-1) ?? [Infinity, Infinity];
    if (Math.hypot(x - lastX, y - lastY) < LEAST_STEP) return;
    stroke.points.push([x, y]);
    setDraft({ stroke: [...before, stroke] });
  };
  const search = () => {
    go({ stroke: [...before, stroke] }, { replace: searched }); // a stroke is one step for Back
    searched = true;
  };
  const following = setInterval(() => listingRequest().pending || search(), FOLLOW_MS);
  extend(down);
  drag(down, extend, () => {
    clearInterval(following);
    search();
  });
}

export function sketchPanel() {
  const [{ stroke }, { brush, paint }] = [shown(), tools()];
  const choose = (paint) => setControls({ paint, brush: brush === "eraser" ? "13" : brush });
  const well = ([name, hex]) =>
    button(null, () => choose(hex), {
      title: name,
      "aria-label": `Paint ${name}`,
      "aria-pressed": hex === paint && brush !== "eraser",
      style: { background: hex },
    });
  const lacking = state.collection.lacking.sketch;
  return [
    sketchCanvas(stroke, {
      id: "canvas",
      role: "img",
      "aria-label": "The sketch. Paint on it with a mouse or a finger.",
      onpointerdown: startStroke,
    }),
    h(
      "div",
      { class: "picker", role: "group", "aria-label": "Paints" },
      Object.entries(PAINTS).map(well),
      h("input", {
        type: "color",
        value: paint,
        title: "Mix a paint",
        "aria-label": "Mix a paint",
        onchange: ({ target }) => choose(target.value),
      }),
    ),
    segmented("Brush", brush, BRUSHES, (brush) => setControls({ brush })),
    h(
      "div",
      { class: "row undoing" },
      h("small", { class: "grow" }, "Blank means anything."),
      button("Undo", () => go({ stroke: stroke.slice(0, -1) }), {
        "aria-disabled": !stroke.length,
      }),
      button("Clear", () => go({ stroke: [] }), { "aria-disabled": !stroke.length }),
    ),
    lacking > 0 &&
      h(
        "small",
        {},
        `A sketch cannot find ${counted(lacking, "picture")} of an older format until proxhist index has read them again.`,
      ),
  ];
}
