// The server's token, if it has one: from a link that ends in "#token=...", or typed in.

import { writeAddress } from "./address.js";
import { h } from "./dom.js";
import { form } from "./parts.js";
import { redraw, state } from "./state.js";

let untried = []; // other readings of the last link's token

export const token = () => sessionStorage.token ?? "";

function signIn(...readings) {
  // No other character can be in a token, or in a header. A token with one is simply wrong.
  [sessionStorage.token, ...untried] = readings.map((reading) =>
    reading.trim().replace(/[^!-~]/g, "?"),
  );
  state.locked = false;
  redraw();
}

/** The server did not accept `sent`. Gives whether there is another token to try. */
export function refuseToken(sent) {
  if (sent === token() && untried.length) sessionStorage.token = untried.shift();
  if (sent !== token()) return true;
  state.locked = true;
  redraw();
  return false;
}

/** Take a token out of the address. In an open tab, a link with nothing else keeps the search. */
export function takeLinkedToken() {
  const [, search, given] = location.hash.match(/^(.*?)[#&]token=(.*)/) ?? [];
  if (given === undefined) return;
  history.replaceState(
    history.state,
    "",
    location.pathname + (search || writeAddress(state.address)),
  );
  // A "%" may begin an escape, or be a part of the token.
  signIn(
    given.replace(/%([0-7][0-9a-f])/gi, (escape) => decodeURIComponent(escape)),
    given,
  );
}

export function signInView() {
  const input = {
    type: "password",
    "aria-label": "Token",
    required: true,
    after: (input) => input.focus(),
  };
  return h(
    "main",
    { key: "sign in", class: "notice sign-in" },
    h("img", { src: "static/icon.svg", alt: "", width: 40, height: 40 }),
    h("h2", {}, "This collection needs a token"),
    token()
      ? h("p", { class: "error", role: "alert" }, "That token was not accepted.")
      : h("p", { class: "faint" }, "Whoever started the server has it."),
    form(
      ({ 0: field }) => signIn(field.value),
      { class: "row" },
      h("input", input),
      h("button", { class: "primary" }, "Open"),
    ),
  );
}
