// From an address to the search that it stands for: in words, and as the fields of a request.

import { post, Refusal, thumbnail } from "../core/api.js";
import { SIDES } from "../core/pictures.js";
import { state } from "../core/state.js";
import { baseName, listed } from "../core/words.js";
import { pairOf, wanted } from "./palette.js";
import { sketchFile } from "./strokes.js";

export const can = (capability) => state.collection.capabilities.includes(capability);

/** Stored examples are {id, name}. Uploads are {key, name, described, preview}. */
export const examplesOf = ({ view, like, upload }) =>
  view === "search"
    ? [
        ...like.map((id) => ({ id, name: baseName(id) })),
        ...upload
          .filter((key) => state.uploads[key])
          .map((key) => ({ key, ...state.uploads[key] })),
      ]
    : [];

export const boxOf = (address) => (examplesOf(address).length === 1 ? address.box : null);

/** "sketch", "example" (with colors or not), "colors", or null if nothing is asked for. */
export function kindOf(address) {
  if (address.view === "sketch") return address.stroke.some(({ hex }) => hex) ? "sketch" : null;
  if (examplesOf(address).length) return "example";
  return address.color.length ? "colors" : null;
}

/** Whether the distance has two parts, so that `meaning` has something to divide. */
export function mixes(address) {
  const embedded = (example) => example.id || state.collection.embedding?.name;
  const examples = examplesOf(address);
  if (examples.length && address.color.length) return true;
  return (
    Boolean(state.collection.embedding) &&
    examples.some(embedded) &&
    (!boxOf(address) || Boolean(state.collection.embedding.name))
  );
}

export const takesContext = (address) => kindOf(address) === "example" && !address.color.length;
export const takesWeights = (address) => takesContext(address) && can("penalties");

function colorWords(address, verb) {
  const names = (excluded) =>
    address.color.filter((color) => color.excluded === excluded).map(({ name }) => name);
  const pair = address.relation !== "and" && pairOf(address);
  const how = { contains: verb, consists: "made of", within: "in nothing but" }[address.mode];
  return [
    names(false).length && `${how} ${listed(names(false))}`,
    pair && `${pair[0]} ${address.relation.replace("_", " ")} ${pair[1]}`,
    names(true).length && `without ${listed(names(true), "disjunction")}`,
  ].filter(Boolean);
}

export function titleOf(address) {
  const [kind, examples] = [kindOf(address), examplesOf(address)];
  if (kind === "sketch") return "Like your sketch";
  if (kind === "colors") return `Pictures ${colorWords(address, "with").join(", ")}`;
  if (!kind) return "Library";
  const what = examples.length > 1 ? `these ${examples.length} pictures` : examples[0].name;
  return [`Like ${boxOf(address) ? "a part of " : ""}${what}`, ...colorWords(address, "in")].join(
    ", ",
  );
}

function colorFields(address) {
  const [colors, pair] = [wanted(address.color), address.relation !== "and" && pairOf(address)];
  return {
    colors: colors.map(({ name, share }) => `${name}:${share}`),
    exclude: address.color.filter((color) => color.excluded).map((color) => color.name),
    mode: colors.length ? address.mode : "contains",
    ignore_background: address.subject && !examplesOf(address).length,
    ...(pair && { [address.relation]: [pair] }),
  };
}

async function fileOf(example, signal) {
  if (example.preview)
    return new Blob([
      Uint8Array.from(atob(example.preview.split(",")[1]), (byte) => byte.charCodeAt(0)),
    ]);
  const { blob, isPalette } = await thumbnail(example.id, SIDES.example, signal);
  if (isPalette)
    throw new Refusal(
      `The file of ${example.name} is not on the server, so no part of it can be used.`,
    );
  return blob;
}

async function describePart(example, box, signal) {
  const file = await fileOf(example, signal);
  const { width, height } = await createImageBitmap(file);
  const pixels = box.map((edge, i) =>
    (i < 2 ? Math.floor : Math.ceil)(edge * (i % 2 ? height : width)),
  );
  const { descriptor, embedding } = await post(`describe?box=${pixels}`, file, signal);
  return { described: { descriptor, embedding } };
}

/** The fields that say what to look for, as /api/search and /api/explain take them. */
export async function queryOf(address, signal) {
  if (kindOf(address) === "sketch") return { sketch: sketchFile(address.stroke) };
  const box = boxOf(address);
  const examples = box
    ? [await describePart(examplesOf(address)[0], box, signal)]
    : examplesOf(address);
  return {
    ids: examples.map((example) => example.id).filter(Boolean),
    described: examples.map((example) => example.described).filter(Boolean),
    weights: takesWeights(address) ? address.weights : null,
    meaning: mixes(address) ? address.meaning : null,
    ...(address.color.length && colorFields(address)),
  };
}
