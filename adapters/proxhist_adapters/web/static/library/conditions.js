// The filters in the address. Each is a condition on one key, or text that was typed.

import { go, state } from "../core/state.js";
import { keyName, listed, valueName } from "../core/words.js";

const BOUNDS = { gte: "from", lte: "up to", gt: "above", lt: "below" };

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const isOn = (key) => (condition) =>
  typeof condition === "object" && same(Object.keys(condition), [key]);

export function conditionWords(condition) {
  if (typeof condition === "string") return condition;
  const words = ([key, wanted]) => {
    const values = (given) =>
      listed(
        [given].flat().map((value) => valueName(key, value)),
        "disjunction",
      );
    const part = ([name, value]) =>
      name === "exists"
        ? value
          ? "present"
          : "missing"
        : `${BOUNDS[name] ?? name} ${values(value)}`;
    if (wanted?.constructor !== Object) return `${keyName(key)}: ${values(wanted)}`;
    const isPeriod = "gte" in wanted && wanted.gte === wanted.lte;
    const parts = isPeriod ? [values(wanted.gte)] : Object.entries(wanted).map(part);
    return `${keyName(key)}: ${parts.join(" ")}`;
  };
  return Object.entries(condition).map(words).join(", ");
}

export const removeFilter = (condition) =>
  go({ where: state.address.where.filter((other) => !same(other, condition)) });

export const addFilter = (condition) =>
  go({ where: [...state.address.where.filter((other) => !same(other, condition)), condition] });

/** A facet owns the first condition on its key that is a list of values, or else a range. */
export function facetCondition(key, { range = false } = {}) {
  const fits = (wanted) =>
    range ? wanted?.gte !== undefined || wanted?.lte !== undefined : Array.isArray(wanted);
  const own = state.address.where.find((condition) => isOn(key)(condition) && fits(condition[key]));
  const others = state.address.where.filter((condition) => condition !== own);
  return {
    wanted: own?.[key],
    others,
    set: (wanted) => go({ where: wanted ? [...others, { [key]: wanted }] : others }),
  };
}
