// An example's picture, with the box that selects a part of it: left, top, right, bottom, 0 to 1.

import { clamp, drag, h, within } from "../core/dom.js";
import { SIDES, storedPicture } from "../core/pictures.js";
import { go, setDraft, state } from "../core/state.js";

const SMALLEST = 0.05;
const ARROWS = {
  ArrowLeft: [-0.05, 0],
  ArrowRight: [0.05, 0],
  ArrowUp: [0, -0.05],
  ArrowDown: [0, 0.05],
};

export const MIDDLE = [0.25, 0.25, 0.75, 0.75];

function moved([left, top, right, bottom], dx, dy) {
  const [x, y] = [clamp(dx, -left, 1 - right), clamp(dy, -top, 1 - bottom)];
  return [left + x, top + y, right + x, bottom + y];
}

const resized = ([left, top, right, bottom], dx, dy) => [
  left,
  top,
  clamp(right + dx, left + SMALLEST, 1),
  clamp(bottom + dy, top + SMALLEST, 1),
];

function spanned(x0, y0, x, y) {
  const isLarge = Math.min(Math.abs(x - x0), Math.abs(y - y0)) >= SMALLEST;
  return isLarge ? [Math.min(x, x0), Math.min(y, y0), Math.max(x, x0), Math.max(y, y0)] : null;
}

/** A drag on the box moves it, one on its corner resizes it, and any other draws a new one. */
function startDrag(down) {
  const [frame, { box }] = [down.currentTarget, state.address];
  const scrolls = down.pointerType === "touch" && !box;
  if (down.button || scrolls || frame.querySelector("[shows=palette]")) return;
  const change = down.target.matches(".corner") ? resized : down.target.matches(".box") && moved;
  const [x0, y0] = within(frame, down);
  const move = (event) => {
    const [x, y] = within(frame, event);
    setDraft({ box: change ? change(box, x - x0, y - y0) : (spanned(x0, y0, x, y) ?? box) });
  };
  drag(down, move, () => go(state.draft));
}

function nudge(event) {
  if (!Object.hasOwn(ARROWS, event.key)) return;
  event.preventDefault();
  go(
    { box: (event.shiftKey ? resized : moved)(state.address.box, ...ARROWS[event.key]) },
    { replace: true },
  );
}

export function framed(example, box, { editable = false } = {}) {
  const inset =
    box && [box[1], 1 - box[2], 1 - box[3], box[0]].map((edge) => `${100 * edge}%`).join(" ");
  const label = "Selected part. Arrow keys move it; with Shift they resize it.";
  const controls = editable && {
    tabindex: 0,
    role: "application",
    "aria-label": label,
    onkeydown: nudge,
  };
  return h(
    "div",
    { class: editable ? "frame editable" : "frame", onpointerdown: editable ? startDrag : null },
    example.id
      ? storedPicture(example.id, SIDES.example)
      : h("img", { src: example.preview, alt: "", draggable: "false" }),
    box &&
      h(
        "div",
        { class: "box", style: { inset }, ...controls },
        editable && h("div", { class: "corner" }),
      ),
  );
}
