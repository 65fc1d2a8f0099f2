// The Picture tab: uploads, stored examples, and a box on a single example.

import { post, thumbnail } from "./api.js";
import { $, baseName, clamp, drag, h } from "./dom.js";
import { blobOf, dataUrl } from "./pictures.js";
import { changes, collection, state, update } from "./state.js";

const MAX_EXAMPLES = 8;
const SMALLEST_BOX = 0.04;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let latest = 0;

/** Make the change that `work` gives, unless a later one has begun. */
async function prepare(work) {
  const turn = ++latest;
  changes.dispatchEvent(new Event("busy"));
  try {
    const change = await work();
    if (turn === latest) update({ tab: "picture", ...change }, { step: "examples" in change });
  } catch (error) {
    if (turn === latest) changes.dispatchEvent(new ErrorEvent("error", { error }));
  }
}

function useExamples(pending, add) {
  return prepare(async () => {
    const fresh = await Promise.all(pending);
    const isFresh = (old) => "id" in old && fresh.some((example) => example.id === old.id);
    const kept = add ? state.examples.filter((old) => !isFresh(old)) : [];
    const examples = [...kept, ...fresh];
    if (examples.length > MAX_EXAMPLES) throw new Error(`A search takes at most ${MAX_EXAMPLES} examples.`);
    return { examples, box: null };
  });
}

async function uploaded(file) {
  try {
    const limit = collection.max_request_bytes;
    if (file.size > limit) throw new Error(`the server takes at most ${limit / 2 ** 20} MB`);
    return { name: file.name, croppable: true, ...(await post("describe?preview=true", file)) };
  } catch (error) {
    throw new Error(`${file.name}: ${error.message}`);
  }
}

async function stored(id) {
  const { blob, isPalette } = await thumbnail(id, 768);
  return { id, name: baseName(id), croppable: !isPalette, preview: await dataUrl(blob) };
}

export const useStored = (id, add = false) => useExamples([stored(id)], add);

function useFiles(files, add) {
  if (files.length) useExamples([...files].slice(0, MAX_EXAMPLES + 1).map(uploaded), add);
}

function cropped(image, [left, top, right, bottom]) {
  const canvas = h("canvas", { width: right - left, height: bottom - top });
  canvas.getContext("2d").drawImage(image, -left, -top);
  return canvas.toDataURL("image/webp");
}

function useBox(edges, image) {
  const pixels = edges.map((edge, i) => {
    const length = i % 2 ? image.naturalHeight : image.naturalWidth;
    return (i < 2 ? Math.floor : Math.ceil)(clamp(edge, 0, 1) * length);
  });
  prepare(async () => {
    const { descriptor } = await post(`describe?box=${pixels}`, blobOf(image.src));
    return { box: { edges, descriptor, preview: cropped(image, pixels) } };
  });
}

function place(box, [left, top, right, bottom]) {
  box.style.inset = [top, 1 - right, 1 - bottom, left].map((edge) => `${edge * 100}%`).join(" ");
}

/** Arrows move the box, and with Shift they resize it. */
function nudged([left, top, right, bottom], [across, down], resize) {
  const [dx, dy] = [across * 0.05, down * 0.05];
  if (resize) {
    return [left, top, clamp(right + dx, left + SMALLEST_BOX, 1), clamp(bottom + dy, top + SMALLEST_BOX, 1)];
  }
  const [x, y] = [clamp(dx, -left, 1 - right), clamp(dy, -top, 1 - bottom)];
  return [left + x, top + y, right + x, bottom + y];
}

function makeCroppable(frame, image) {
  let edges = state.box?.edges;
  const label = "Selected part. Arrow keys move it; with Shift they resize it.";
  const box = h("div", { class: "box", tabindex: 0, role: "application", "aria-label": label, "data-key": "box" });
  const show = (next) => {
    edges = next;
    place(box, edges);
    if (!box.isConnected) frame.append(box);
  };
  if (edges) show(edges);
  box.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    show(nudged(edges, ARROWS[event.key], event.shiftKey));
    useBox(edges, image);
  });
  frame.classList.add("croppable");
  frame.addEventListener("pointerdown", (down) => {
    if (down.button || (down.pointerType === "touch" && !state.box)) return; // a finger scrolls
    const area = image.getBoundingClientRect();
    const at = ({ clientX, clientY }) => [
      clamp((clientX - area.left) / area.width, 0, 1),
      clamp((clientY - area.top) / area.height, 0, 1),
    ];
    const [x0, y0] = at(down);
    const move = (event) => {
      const [x, y] = at(event);
      if (Math.min(Math.abs(x - x0), Math.abs(y - y0)) < SMALLEST_BOX) return;
      show([Math.min(x, x0), Math.min(y, y0), Math.max(x, x0), Math.max(y, y0)]);
    };
    drag(down, move, () => edges !== state.box?.edges && useBox(edges, image));
  });
}

function figure(example) {
  const image = h("img", { src: example.preview, alt: "", draggable: "false" });
  const frame = h("div", { class: "frame" }, image);
  const croppable = example.croppable && state.examples.length === 1;
  if (croppable) makeCroppable(frame, image);
  const toggle = () => (state.box ? update({ box: null }) : useBox([0.25, 0.25, 0.75, 0.75], image));
  const remove = () =>
    update({ examples: state.examples.filter((other) => other !== example), box: null }, { step: true });
  const caption = h(
    "figcaption",
    { class: "row" },
    h("span", { class: "grow cut", title: example.name }, example.name),
    croppable &&
      h("button", { class: "quiet", "data-key": "part", onclick: toggle }, state.box ? "Use all of it" : "Use a part"),
    h("button", { class: "icon", "aria-label": `Remove ${example.name}`, onclick: remove }, "×"),
  );
  return h("figure", {}, h("div", { class: "stage" }, frame), caption);
}

export function showExamples() {
  $("#examples").replaceChildren(...state.examples.map(figure));
  $("#drop-title").textContent = state.examples.length ? "Add another example" : "Choose a picture";
}

$("#file").addEventListener("change", ({ target }) => {
  useFiles(target.files, true);
  target.value = "";
});
addEventListener("paste", (event) => useFiles(event.clipboardData.files, false));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  useFiles(event.dataTransfer.files, Boolean(event.target.closest?.("#drop")));
});
