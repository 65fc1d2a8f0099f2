// Fine-tune: the settings that most searches leave alone. Each one that is on shows above the hits.

import { START } from "../core/address.js";
import { Refusal } from "../core/api.js";
import { h } from "../core/dom.js";
import { button, checkbox, folding, problem, select, slider } from "../core/parts.js";
import { act, actionOf } from "../core/requests.js";
import { go, state } from "../core/state.js";
import { keyName } from "../core/words.js";
import { collectionKeys } from "../library/facets.js";
import { kindOf, takesContext, takesWeights } from "./query.js";

const OWN_FIELDS = ["weights", "group", "max", "exact"];

/** The settings that change this search, each as its field of the address and its words. */
export function tunings(address) {
  const words = {
    context: address.context && takesContext(address) && "Context",
    weights: address.weights && takesWeights(address) && "Own weights",
    group: address.group && `One for each ${keyName(address.group)}`,
    max: address.max !== null && `Distance up to ${address.max}`,
    exact: address.exact && "Every picture scored",
  };
  return kindOf(address) ? Object.entries(words).filter(([, on]) => on) : [];
}

export const resetTuning = (...fields) =>
  go(Object.fromEntries(fields.map((field) => [field, START[field]])));

function weightSliders(weights) {
  const set = (i) => (weight) =>
    act("tuning", () => {
      if (!weights.with(i, weight).some(Boolean))
        throw new Refusal("At least one of the three must count.");
      go({ weights: weights.with(i, weight) });
    });
  const row = ([name, meaning], i) =>
    h(
      "label",
      { class: "weight" },
      h("span", { class: "penalty-name" }, name),
      h("small", {}, meaning),
      slider(`${name}: ${meaning}`, weights[i], set(i), { step: 0.01 }),
    );
  return h(
    "div",
    { role: "group", "aria-label": "What counts" },
    Object.entries(state.collection.penalties).map(row),
  );
}

function setLargest({ target }) {
  act("tuning", () => {
    const max = target.value.trim() ? Number(target.value.replace(",", ".")) : null;
    if (!(max >= 0 && max < Infinity))
      throw new Refusal("The largest distance is a number from 0 up, such as 0.3.");
    go({ max });
  });
}

export function tuningPanel() {
  const { address } = state;
  if (!kindOf(address)) return null;
  const on = tunings(address).filter(([field]) => OWN_FIELDS.includes(field)).length;
  const content = () => [
    takesWeights(address) &&
      weightSliders(address.weights ?? state.collection.default_weights ?? [0.33, 0.33, 0.33]),
    h(
      "label",
      { class: "setting" },
      "One hit for each",
      select(
        "One hit for each",
        address.group ?? "",
        [["", "picture"], ...collectionKeys().map((key) => [key, keyName(key)])],
        (group) => go({ group: group || null }),
      ),
    ),
    h(
      "label",
      { class: "setting" },
      "Largest distance",
      h("input", {
        type: "text",
        inputmode: "decimal",
        placeholder: "any",
        value: address.max,
        onchange: setLargest,
      }),
    ),
    problem(actionOf("tuning"), { canRetry: false }),
    checkbox(
      "Score every picture",
      address.exact,
      (exact) => go({ exact }),
      "Slower in a large collection",
    ),
    on > 0 && button("Reset", () => resetTuning(...OWN_FIELDS)),
  ];
  const unfolded = on > 0 || state.controls[`panel of ${address.view}`] === "Tune";
  return folding(
    "tuning",
    ["Fine-tune", on > 0 && h("span", { class: "badge" }, `${on} on`)],
    content,
    { unfolded },
  );
}
