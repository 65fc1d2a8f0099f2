// The dialog that sets a copy or a version beside the one to keep. Both zoom and move together.

import { clamp, drag, h, within } from "../core/dom.js";
import { button, dialogHeader, segmented } from "../core/parts.js";
import { SIDES, storedPicture } from "../core/pictures.js";
import { setControls, state } from "../core/state.js";
import { decided, reviewRequest } from "./groups.js";
import { keep, memberFacts, roleBadge } from "./review.js";

const ZOOMS = [
  ["1", "Whole"],
  ["2", "2×"],
  ["4", "4×"],
  ["8", "8×"],
];
const ARROWS = {
  ArrowLeft: [-0.1, 0],
  ArrowRight: [0.1, 0],
  ArrowUp: [0, -0.1],
  ArrowDown: [0, 0.1],
};

const lens = () => ({ zoom: "1", spot: [0.5, 0.5], ...state.controls });

function aim(down) {
  const pane = down.currentTarget;
  const move = (event) => setControls({ spot: within(pane, event) });
  if (lens().zoom === "1") setControls({ zoom: "4" });
  move(down);
  drag(down, move, () => {});
}

function step(event) {
  if (!Object.hasOwn(ARROWS, event.key)) return;
  event.preventDefault();
  setControls({
    spot: lens().spot.map((share, axis) => clamp(share + ARROWS[event.key][axis], 0, 1)),
  });
}

function side(group, member) {
  const { zoom, spot } = lens();
  const style = {
    scale: zoom,
    "transform-origin": spot.map((share) => `${100 * share}%`).join(" "),
  };
  const pane = {
    class: "stage",
    tabindex: 0,
    role: "application",
    "aria-label": "Drag, or use the arrow keys, to move both pictures",
    onpointerdown: aim,
    onkeydown: step,
  };
  const canKeep = member.kind !== "version" && member !== group.keeper && !group.isSkipped;
  return h(
    "figure",
    { key: member.id },
    h(
      "div",
      pane,
      h("div", { class: "lens", style }, storedPicture(member.id, SIDES.large)),
      roleBadge(group, member),
    ),
    h(
      "figcaption",
      { class: "row" },
      h("div", { class: "member grow" }, memberFacts(member)),
      canKeep && button("Keep this one", () => keep(group, member)),
    ),
  );
}

export function closeLookDialog(id) {
  const members = reviewRequest().value?.groups.find((members) =>
    members.some((member) => member.id === id),
  );
  if (!members) return null;
  const group = decided(members);
  const chosen = members.find((member) => member.id === id);
  const other =
    chosen === group.keeper ? members.find((member) => member !== chosen) : group.keeper;
  return h(
    "div",
    { key: "close look", class: "close-look" },
    dialogHeader(
      "Side by side",
      segmented("Zoom", lens().zoom, ZOOMS, (zoom) => setControls({ zoom })),
    ),
    h(
      "div",
      { class: "pair" },
      members
        .filter((member) => member === chosen || member === other)
        .map((member) => side(group, member)),
    ),
  );
}
