// The large view of one picture, with its facts, metadata and palette.

import { post, Refusal } from "../core/api.js";
import { h } from "../core/dom.js";
import {
  button,
  dialogHeader,
  dot,
  icon,
  iconButton,
  problem,
  spinner,
  strip,
} from "../core/parts.js";
import { SIDES, storedPicture } from "../core/pictures.js";
import { request } from "../core/requests.js";
import { go, state } from "../core/state.js";
import { baseName, date, fileSize, percent, pixels, valueName } from "../core/words.js";
import { useStored } from "../search/examples.js";
import { addFilter } from "./conditions.js";
import { listingRequest } from "./listing.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

async function loadItem(id, signal) {
  const { items } = await post("items", { where: { $ids: [id] } }, signal);
  if (!items.length) throw new Refusal("This picture is no longer in the collection.");
  return items[0];
}

/** A value that a filter can ask for is a button that does so. */
function filterButton(key, value, words = valueName(key, value)) {
  if (typeof value === "object") return h("span", {}, words);
  return button(words, () => addFilter({ [key]: [value] }), {
    class: "link",
    title: "Show only these",
  });
}

const entry = (name, content) => content && [h("dt", {}, name), h("dd", {}, content)];

function details({ id, picture, metadata }) {
  const fact = (key, words) =>
    key in picture && filterButton(`picture.${key}`, picture[key], words);
  const file = [picture.format, picture.bytes && fileSize(picture.bytes)]
    .filter(Boolean)
    .join(", ");
  return [
    h(
      "dl",
      {},
      entry("Pixels", pixels(picture)),
      entry("File", file),
      entry("Taken", picture.taken && date(picture.taken, { time: true })),
      entry("Camera", fact("camera")),
      entry("Main color", fact("color")),
      picture.folder ? entry("Folder", fact("folder", picture.folder)) : entry("Id", id),
    ),
    Object.keys(metadata).length > 0 &&
      h(
        "dl",
        { "aria-label": "Metadata" },
        Object.entries(metadata).map(([key, values]) =>
          entry(
            key,
            [values].flat().map((value) => filterButton(key, value)),
          ),
        ),
      ),
  ];
}

function paletteOf({ palette }) {
  const searchFor = (color) =>
    go({
      view: "search",
      like: [],
      upload: [],
      box: null,
      color,
      mode: "contains",
      relation: "and",
    });
  const swatch = ({ hex, name, weight }) =>
    h(
      "li",
      {},
      button(
        [
          dot(hex),
          h("span", { class: "grow cut" }, name),
          h("span", { class: "faint" }, hex),
          h("span", { class: "number" }, percent(weight)),
        ],
        () => searchFor([{ name: hex }]),
        { title: "Search for this color" },
      ),
    );
  return (
    palette.length > 0 &&
    h(
      "div",
      { class: "palette" },
      strip(palette),
      h("ul", { class: "options" }, palette.map(swatch)),
    )
  );
}

export function viewerDialog(id) {
  const { value: listing, isCurrent } = state.address.view === "duplicates" ? {} : listingRequest();
  const items = isCurrent ? listing.items : [];
  const place = items.findIndex((item) => item.id === id);
  const asked =
    place < 0
      ? request(`item ${id}`, null, (signal) => loadItem(id, signal))
      : { value: items[place] };
  const item = asked.value;
  const neighbor = (step) => place >= 0 && items[place + step];
  const show = (step) => neighbor(step) && go({ open: neighbor(step).id }, { replace: true });
  const stepButton = (name, label, step) =>
    place >= 0 && iconButton(name, label, () => show(step), { "aria-disabled": !neighbor(step) });
  const onkeydown = ({ key, altKey, metaKey }) => {
    if (key in STEPS && !altKey && !metaKey) show(STEPS[key]);
  };
  const findVersions = () =>
    go({ view: "duplicates", review: { id, edits: true, run: Date.now() }, keep: [], skip: [] });
  return h(
    "div",
    { key: "viewer", class: "viewer", tabindex: -1, onkeydown },
    dialogHeader(
      baseName(id),
      stepButton("previous", "Previous picture", -1),
      stepButton("next", "Next picture", 1),
    ),
    h("div", { class: "stage" }, storedPicture(id, SIDES.large)),
    h(
      "div",
      { class: "about" },
      h(
        "div",
        { class: "row" },
        button([icon("search"), "Find similar"], () => useStored(id), { class: "primary grow" }),
        item?.palette.length > 0 && button("Find its versions", findVersions, { class: "grow" }),
      ),
      problem(asked),
      item ? [paletteOf(item), details(item)] : asked.pending && spinner(),
    ),
  );
}
