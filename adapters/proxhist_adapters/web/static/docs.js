// The API page: every route of openapi.json, with its fields and a form that tries it.

import { send } from "./api.js";
import { $, h, onSubmit } from "./dom.js";
import { dataUrl } from "./pictures.js";

const spec = await (await send("openapi.json")).json();

const resolved = (schema) => (schema.$ref ? spec.components.schemas[schema.$ref.split("/").pop()] : schema);

/** Text in which backticks mark code. */
const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

function typeOf(schema) {
  if (schema.$ref) return resolved(schema).title;
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.type ?? "any";
}

function fieldTable(fields) {
  const row = ({ name, schema, required }) => {
    const plain = schema.default !== undefined && typeof schema.default !== "object";
    const note = required ? " Required." : plain && ` Default: ${schema.default}.`;
    return h(
      "tr",
      {},
      h("td", {}, h("code", {}, name)),
      h("td", { class: "faint" }, typeOf(schema)),
      h("td", {}, prose(schema.description), note),
    );
  };
  return h("table", {}, fields.map(row));
}

const fieldsOf = ({ properties = {}, required = [] }) =>
  Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));

async function rendered(response) {
  const status = h("p", { class: response.ok ? "faint" : "error" }, `Status ${response.status}`);
  const kind = response.headers.get("content-type");
  if (kind.startsWith("image/")) return [status, h("img", { src: await dataUrl(await response.blob()), alt: "The answer" })];
  const text = kind === "application/json" ? JSON.stringify(await response.json(), null, 2) : await response.text();
  return [status, h("pre", { tabindex: 0 }, text)];
}

function route(path, method, { description, parameters = [], requestBody, responses }) {
  const json = requestBody?.content["application/json"];
  const model = json && resolved(json.schema);
  const body = model
    ? h("textarea", { rows: 4, "aria-label": "JSON body", spellcheck: "false" }, JSON.stringify(model.examples[0]))
    : requestBody && h("input", { type: "file", "aria-label": "Picture", required: "" });
  const inputs = parameters.map(({ name }) => h("input", { type: "text", name }));
  const answers = Object.entries(responses[200].content).map(([kind, { schema }]) =>
    kind === "application/json" ? typeOf(schema) : kind,
  );
  const output = h("output");
  const form = h(
    "form",
    {},
    fieldTable([...parameters, ...fieldsOf(model ?? {})]),
    h("p", {}, `Answers with: ${answers.join(" or ")}.`),
    inputs.map((input) => h("label", { class: "row" }, h("code", {}, input.name), input)),
    body,
    h("button", { class: "primary" }, "Send"),
    output,
  );
  onSubmit(form, async () => {
    const search = new URLSearchParams(inputs.filter((input) => input.value).map(({ name, value }) => [name, value]));
    const content = model ? { body: body.value, headers: { "content-type": "application/json" } } : { body: body?.files[0] };
    try {
      output.replaceChildren(...(await rendered(await send(`.${path}?${search}`, { method, ...content }))));
    } catch (error) {
      output.replaceChildren(h("p", { class: "error" }, error.message));
    }
  });
  const title = h("summary", {}, h("code", {}, `${method} ${path}`), h("span", { class: "faint" }, prose(description)));
  return h("details", {}, title, form);
}

const isAnswer = (schema) => !schema.examples && !schema.title.endsWith("ValidationError");
const answer = (schema) =>
  h("details", {}, h("summary", {}, h("code", {}, schema.title)), h("form", {}, fieldTable(fieldsOf(schema))));

$("main").append(
  h("h2", {}, `${spec.info.title} ${spec.info.version}`),
  h("p", {}, prose(spec.info.description), " This page is made from ", h("a", { href: "openapi.json" }, "openapi.json"), "."),
  ...Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, about]) => route(path, method.toUpperCase(), about)),
  ),
  h("h2", {}, "Answers"),
  ...Object.values(spec.components.schemas).filter(isAnswer).map(answer),
);
