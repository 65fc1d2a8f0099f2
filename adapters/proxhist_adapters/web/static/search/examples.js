// The pictures that a search starts from: uploads, and pictures of the collection.

import { post, Refusal } from "../core/api.js";
import { h } from "../core/dom.js";
import { button, checkbox, icon, iconButton, problem, slider, spinner } from "../core/parts.js";
import { act, actionOf, cancel } from "../core/requests.js";
import { go, shown, state } from "../core/state.js";
import { fileSize } from "../core/words.js";
import { framed, MIDDLE } from "./box.js";
import { boxOf, examplesOf, mixes, takesContext } from "./query.js";

export const MAX_EXAMPLES = 8;

/** A new example starts a new search. An added one joins the search that there is. */
function useExamples({ like = [], upload = [] }, add) {
  const { address } = state;
  const kept = add
    ? { like: address.like, upload: address.upload.filter((key) => state.uploads[key]) }
    : { like: [], upload: [], color: [] };
  go({
    ...kept,
    view: "search",
    like: [...new Set([...kept.like, ...like])],
    upload: [...kept.upload, ...upload],
    box: null,
  });
  document.querySelector(".panels")?.scrollTo(0, 0); // the examples are at its top
}

export function useStored(id, { add = false } = {}) {
  if (!add) cancel("upload");
  useExamples({ like: [id] }, add);
  document.querySelector("main").focus({ preventScroll: true });
}

async function describe(file, signal) {
  const limit = state.collection.max_request_bytes;
  try {
    if (file.size > limit)
      throw new Refusal(
        `It has ${fileSize(file.size)}, and the server takes at most ${limit / 2 ** 20} MB.`,
      );
    const { preview, ...described } = await post("describe?preview=true", file, signal);
    const key = Math.random().toString(36).slice(2, 10);
    state.uploads[key] = { name: file.name, described, preview };
    return key;
  } catch (error) {
    error.message = `${file.name}: ${error.message}`;
    throw error;
  }
}

export function uploadFiles(list, { add = false } = {}) {
  const files = [...list];
  if (!files.length || !state.collection) return;
  if (!add) cancel("upload");
  // Whatever comes of it is shown in this panel.
  go({ view: "search" });
  state.controls["panel of search"] = "Picture";
  act("upload", async (signal) => {
    const count = files.length + (add ? examplesOf(state.address).length : 0);
    if (count > MAX_EXAMPLES) throw new Refusal(`A search takes at most ${MAX_EXAMPLES} examples.`);
    useExamples({ upload: await Promise.all(files.map((file) => describe(file, signal))) }, add);
  });
}

function figure(example, isAlone) {
  const address = shown();
  const remove = () =>
    go({
      like: address.like.filter((id) => id !== example.id),
      upload: address.upload.filter((key) => key !== example.key),
      box: null,
    });
  return h(
    "figure",
    { key: example.id ?? example.key },
    h("div", { class: "stage" }, framed(example, boxOf(address), { editable: isAlone })),
    h(
      "figcaption",
      { class: "row" },
      h("span", { class: "grow cut", title: example.name }, example.name),
      isAlone &&
        button(
          address.box ? "Use all of it" : "Use a part",
          () => go({ box: address.box ? null : MIDDLE }),
          { class: "quiet part" },
        ),
      iconButton("close", `Remove ${example.name}`, remove),
    ),
  );
}

function chooser(hasExamples, { pending }) {
  const onchange = ({ target }) => {
    uploadFiles(target.files, { add: true });
    target.value = "";
  };
  return h(
    "label",
    { id: "drop", class: hasExamples && "small" },
    h("input", {
      id: "file",
      class: "unseen",
      type: "file",
      accept: "image/*,.heic,.heif,.jxl,.dng",
      multiple: true,
      onchange,
    }),
    pending ? spinner() : icon(hasExamples ? "plus" : "upload"),
    h(
      "span",
      {},
      hasExamples
        ? "Add another example"
        : ["Search by a picture", h("small", {}, "Choose, drop or paste one")],
    ),
  );
}

function meaningSlider({ meaning, color }) {
  const [left, right] = color.length
    ? ["The colors", "The example"]
    : ["Its colors", "What it shows"];
  return h(
    "div",
    { class: "balance" },
    h("small", {}, left),
    slider("Meaning", meaning ?? state.collection.default_meaning, (meaning) => go({ meaning })),
    h("small", {}, right),
  );
}

export function examplesPanel() {
  const [address, upload] = [shown(), actionOf("upload")];
  const examples = examplesOf(address);
  return [
    examples.length > 0 &&
      h(
        "div",
        { id: "examples" },
        examples.map((example) => figure(example, examples.length === 1)),
      ),
    examples.some((example) => example.key) &&
      h("small", {}, "An upload stays in this tab: a link cannot hold it."),
    chooser(examples.length > 0, upload),
    problem(upload),
    mixes(address) && meaningSlider(address),
    takesContext(address) &&
      checkbox(
        "Use context",
        address.context,
        (context) => go({ context }),
        "Lift hits that resemble the other good hits",
      ),
  ];
}
