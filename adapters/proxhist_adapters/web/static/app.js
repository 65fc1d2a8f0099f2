// Start the page, and keep the controls and the results in step with the state.

import { get } from "./api.js";
import { loadPicker, showColors } from "./colors.js";
import { $, $$, counted, h, onSubmit } from "./dom.js";
import { showExamples } from "./examples.js";
import { findDuplicates, refresh, showBusy, showError } from "./results.js";
import { addFilter, changes, collection, state, update } from "./state.js";

const can = (capability) => !capability || collection.capabilities.includes(capability);

function filterChip(filter) {
  const remove = () => update({ filters: state.filters.filter((other) => other !== filter) }, { step: true });
  const label = { "aria-label": `Remove the filter ${filter.label}`, onclick: remove };
  return h("li", {}, h("button", label, h("span", { class: "cut" }, filter.label), "×"));
}

function showControls() {
  const focused = document.activeElement.dataset.key;
  $(`#tabs [value=${state.tab}]`).checked = true;
  for (const part of $$("[data-tab], [data-needs]")) {
    const { tab = state.tab, needs } = part.dataset;
    part.hidden = !tab.includes(state.tab) || !can(needs);
  }
  showExamples();
  showColors();
  $("#filters").replaceChildren(...state.filters.map(filterChip));
  const weights = state.weights ?? collection.default_weights ?? [];
  $$("#weights input").forEach((slider, i) => (slider.value = weights[i]));
  $("#max-distance").value = state.maxDistance ?? "";
  $("#exact").checked = state.exact;
  // A control that was rebuilt gets the focus back.
  if (focused) $$("[data-key]").find((control) => control.dataset.key === focused)?.focus();
}

async function start() {
  try {
    Object.assign(collection, await get("info"));
    if (can("colors")) await loadPicker();
  } catch (error) {
    return showError(error, start);
  }
  $("#count").textContent = counted(collection.count, "picture");
  $("#threshold").value = collection.default_threshold;
  changes.addEventListener("change", showControls);
  changes.addEventListener("change", refresh);
  changes.addEventListener("busy", showBusy);
  changes.addEventListener("error", ({ error }) => showError(error, refresh));
  update({});
}

$("#tabs").addEventListener("change", ({ target }) => update({ tab: target.value }));
$("#weights").addEventListener("change", () =>
  update({ weights: $$("#weights input").map((slider) => slider.valueAsNumber) }),
);
$("#max-distance").addEventListener("change", ({ target }) =>
  update({ maxDistance: target.value ? target.valueAsNumber : null }),
);
$("#exact").addEventListener("change", ({ target }) => update({ exact: target.checked }));
$("#reset").addEventListener("click", () => update({ weights: null, maxDistance: null, exact: false }));
onSubmit($("#duplicates-form"), () => findDuplicates($("#threshold").valueAsNumber));
onSubmit($("#filter-form"), () => {
  const text = $("#filter-text").value.trim();
  $("#filter-text").value = "";
  addFilter(text, text);
});

start();
