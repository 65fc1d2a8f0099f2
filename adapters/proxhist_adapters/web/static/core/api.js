// Requests to the server. A failure is an Error whose message can be shown as it is.

import { refuseToken, token } from "./token.js";
import { sentence } from "./words.js";

/** A request that can only fail again, so that there is no point in offering to repeat it. */
export class Refusal extends Error {}

async function send(path, read, options = {}) {
  const sent = token();
  const headers = { ...options.headers, ...(sent && { authorization: `Bearer ${sent}` }) };
  const unreachable = () => {
    throw new Error("The server cannot be reached.");
  };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(unreachable);
  if (response.ok) {
    const answer = await read(response).catch(unreachable);
    options.signal?.throwIfAborted();
    return answer;
  }
  if (response.status === 401 && refuseToken(sent)) return send(path, read, options);
  const { detail = `the server failed (status ${response.status})` } = await response
    .json()
    .catch(() => ({}));
  throw new ([400, 404, 413, 422].includes(response.status) ? Refusal : Error)(sentence(detail));
}

const asJson = (response) => response.json();

export const get = (path, signal) => send(path, asJson, { signal });

/** `body` is a file, or data to send as JSON. */
export function post(path, body, signal) {
  const content =
    body instanceof Blob
      ? { body }
      : { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  return send(path, asJson, { method: "POST", signal, ...content });
}

/** In an id, U+DC80 to U+DCFF stand for the bytes of a file name that is not UTF-8. */
export function bytesOf(id) {
  const bytes = (character) =>
    /^[\udc80-\udcff]$/.test(character)
      ? [character.charCodeAt(0) & 0xff]
      : [...new TextEncoder().encode(character)];
  return Uint8Array.from([...id].flatMap(bytes));
}

/** A stored picture as a blob, and whether only its palette could be shown. */
export function thumbnail(id, side, signal) {
  const quote = (byte) =>
    byte < 128 ? encodeURIComponent(String.fromCharCode(byte)) : `%${byte.toString(16)}`;
  const read = async (response) => ({
    blob: await response.blob(),
    isPalette: response.headers.get("proxhist-shows") === "palette",
  });
  return send(`thumbnail?side=${side}&id=${Array.from(bytesOf(id), quote).join("")}`, read, {
    signal,
  });
}
