// The colors of a search, their shares and their arrangement. Each change gives a new list.
// A color keeps the share that it was given, also while it is excluded, so Include undoes Exclude.

import { clamp } from "../core/dom.js";
import { state } from "../core/state.js";

export const MAX_COLORS = 8;

const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

export const hexOf = (name) =>
  Object.hasOwn(state.colorNames, name) ? state.colorNames[name] : name;

/** Whole numbers of at least 1, in these proportions, that add up to `total`. */
function scaled(weights, total) {
  const shares = weights.map((weight) => Math.max(Math.round((total * weight) / sum(weights)), 1));
  while (shares.length && sum(shares) !== total)
    shares[shares.indexOf(Math.max(...shares))] += Math.sign(total - sum(shares));
  return shares;
}

/** The colors that are not excluded, in percent. Those without a share divide what is left. */
export function wanted(colors) {
  const included = colors.filter((color) => !color.excluded);
  const stated = included.map((color) => color.share).filter(Boolean);
  const left = 100 - sum(stated);
  const even = left > 0 ? left / (included.length - stated.length) : sum(stated) / stated.length;
  const shares = scaled(
    included.map((color) => color.share ?? even),
    100,
  );
  return included.map((color, i) => ({ ...color, share: shares[i] }));
}

export const withShares = (colors, shares) =>
  colors.map((color) => ({ ...color, share: shares.get(color.name) ?? color.share }));

/** Give one color exactly this share. The others keep their proportions in the rest. */
export function withShare(colors, name, share) {
  const others = wanted(colors).filter((color) => color.name !== name);
  const own = clamp(share, 1, 100 - others.length);
  const rest = scaled(
    others.map((color) => color.share),
    100 - own,
  );
  return withShares(
    colors,
    new Map([[name, own], ...others.map((color, i) => [color.name, rest[i]])]),
  );
}

/** A color that is there already, under any spelling, is not added twice. */
export function withColor(colors, name, share = null) {
  const old = colors.find((color) => hexOf(color.name) === hexOf(name));
  const added = { name: old?.name ?? name, share: share ?? old?.share ?? null, excluded: false };
  const all = old ? colors.map((color) => (color === old ? added : color)) : [...colors, added];
  const stated = sum(all.map((color) => (color.excluded ? 0 : color.share)));
  return share && stated > 100 ? withShare(all, added.name, share) : all;
}

/** Two different wanted colors, or null. Another takes the place of one that has gone. */
export function pairOf({ color, pair }) {
  const names = wanted(color).map(({ name }) => name);
  if (names.length < 2) return null;
  const kept = [0, 1].map((end) =>
    names.includes(pair?.[end]) && pair.indexOf(pair[end]) === end ? pair[end] : null,
  );
  const spare = names.filter((name) => !kept.includes(name));
  return kept.map((name) => name ?? spare.shift());
}
