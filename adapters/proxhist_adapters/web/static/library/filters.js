// The filters panel: the facets, a builder for any other filter, and a field to type one in.

import { post, Refusal } from "../core/api.js";
import { h } from "../core/dom.js";
import { folding, form, problem, select, textInput } from "../core/parts.js";
import { act, actionOf } from "../core/requests.js";
import { setControls, state } from "../core/state.js";
import { keyName, sentence } from "../core/words.js";
import { addFilter } from "./conditions.js";
import { collectionKeys, commonValues, facets } from "./facets.js";

const PRESENCE = [
  ["present", "is present"],
  ["missing", "is missing"],
];
const EQUALITY = [
  ["is", "is"],
  ["not", "is not"],
];
const RELATIONS = {
  text: [...EQUALITY, ...PRESENCE],
  number: [["gte", "is at least"], ["lte", "is at most"], ...EQUALITY, ...PRESENCE],
  date: [["gte", "is on or after"], ["lte", "is on or before"], ...PRESENCE],
};
const INPUTS = { text: {}, number: { type: "number", step: "any" }, date: { type: "date" } };

function kindOf(values) {
  if (values.length && values.every((value) => typeof value === "number")) return "number";
  return values.length && values.every((value) => /^\d{4}-\d\d-\d\d/.test(value)) ? "date" : "text";
}

/** The server checks a filter before it joins the search, so a bad one changes nothing. */
function apply(name, condition, input) {
  const typed = input?.value;
  act(name, async (signal) => {
    const { hint } = await post("count", { where: [condition] }, signal);
    if (hint) throw new Refusal(sentence(hint));
    addFilter(condition);
    if (input && input.value === typed) input.value = "";
  });
}

function failure(name) {
  const action = actionOf(name);
  return problem(action, { canRetry: !(action.error instanceof Refusal) });
}

function builder(keys) {
  const key = keys.includes(state.controls.filterKey) ? state.controls.filterKey : keys[0];
  const common = commonValues(key);
  const values = common.pending ? [] : (common.value ?? []).map(({ value }) => value);
  const kind = kindOf(values);
  const [relation] =
    RELATIONS[kind].find(([name]) => name === state.controls.filterRelation) ?? RELATIONS[kind][0];
  const takesValue = !PRESENCE.some(([name]) => name === relation);
  const submit = ({ value: input }) => {
    if (!takesValue) return apply("built filter", { [key]: { exists: relation === "present" } });
    const typed = input.value.trim();
    const value =
      kind === "number"
        ? input.valueAsNumber
        : (values.find((known) => String(known) === typed) ?? typed);
    apply("built filter", { [key]: relation === "is" ? value : { [relation]: value } }, input);
  };
  return form(
    submit,
    { id: "builder" },
    select(
      "Filter on",
      key,
      keys.map((key) => [key, keyName(key)]),
      (filterKey) => setControls({ filterKey }),
    ),
    select("Relation", relation, RELATIONS[kind], (filterRelation) =>
      setControls({ filterRelation }),
    ),
    takesValue &&
      textInput({
        key,
        name: "value",
        "aria-label": "Value",
        placeholder: "Value",
        list: kind === "text" && "filter-values",
        ...INPUTS[kind],
      }),
    h(
      "datalist",
      { id: "filter-values" },
      values.map((value) => h("option", { value })),
    ),
    h("button", {}, "Add filter"),
  );
}

export function filtersPanel() {
  const keys = collectionKeys();
  const content = () => [
    keys.length > 0 && builder(keys),
    failure("built filter"),
    form(
      ({ text }) => apply("typed filter", text.value.trim(), text),
      { class: "row" },
      textInput({ name: "text", placeholder: "Or type: price<20", "aria-label": "Type a filter" }),
      h("button", {}, "Filter"),
    ),
    failure("typed filter"),
  ];
  return [
    h("h3", { class: "label" }, "Filters"),
    facets(),
    folding("builder", "Any other filter", content),
  ];
}
