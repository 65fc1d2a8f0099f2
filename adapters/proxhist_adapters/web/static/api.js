// Requests to the server, with its token if it has one.

import { h, onSubmit } from "./dom.js";

// A link may bring the token after "#token=". Browsers never send that part of an address.
const linked = location.hash.match(/^#token=(.+)/);
if (linked) {
  sessionStorage.token = decodeURIComponent(linked[1]);
  history.replaceState(null, "", location.pathname);
}

let asking = null;

function askForToken() {
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", "aria-label": "Token", required: "", pattern: "\\s*[!-~]+\\s*" });
    const form = h("form", { class: "row" }, input, h("button", { class: "primary" }, "Open"));
    const hint = sessionStorage.token
      ? h("p", { class: "error" }, "That token was not accepted.")
      : h("p", { class: "faint" }, "Whoever started the server has it.");
    const title = "This collection needs a token";
    const dialog = h("dialog", { class: "token", "aria-label": title }, h("h2", {}, title), hint, form);
    onSubmit(form, () => {
      sessionStorage.token = input.value.trim();
      dialog.close();
    });
    dialog.addEventListener("close", () => {
      dialog.remove();
      asking = null;
      resolve();
    });
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}

/** `fetch`, until the server accepts the token. */
export async function send(path, options = {}) {
  for (;;) {
    const headers = { ...options.headers };
    if (sessionStorage.token) headers.authorization = `Bearer ${sessionStorage.token}`;
    const response = await fetch(path, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
    });
    if (response.status !== 401) return response;
    await askForToken();
  }
}

async function succeed(path, options) {
  const response = await send(`api/${path}`, options);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server answered with status ${response.status}.`);
}

export const get = async (path) => (await succeed(path)).json();

/** `body` is a file, or data to send as JSON. */
export async function post(path, body, signal) {
  const json = { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  const content = body instanceof Blob ? { body } : json;
  return (await succeed(path, { method: "POST", signal, ...content })).json();
}

/** A stored picture as a blob, and whether only its palette could be shown. */
export async function thumbnail(id, side) {
  // In an id, U+DC80 to U+DCFF stand for the bytes of a file name that is not UTF-8.
  const quote = (character) => {
    const code = character.codePointAt(0);
    return code >= 0xdc80 && code <= 0xdcff
      ? `%${(code & 0xff).toString(16)}`
      : encodeURIComponent(character.toWellFormed());
  };
  const response = await succeed(`thumbnail?side=${side}&id=${[...id].map(quote).join("")}`);
  return { blob: await response.blob(), isPalette: response.headers.get("proxhist-shows") === "palette" };
}
