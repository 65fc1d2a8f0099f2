// The element that shows a stored picture. It fetches it, since an <img> cannot send a token.

import { thumbnail } from "./api.js";
import { h } from "./dom.js";

export const SIDES = { card: 384, example: 768, large: 2048 };

// A browser opens six connections to a server. Two stay free, so that a search never waits.
const AT_ONCE = 4;

const near = new Set(); // pictures on or near the screen that have not begun to load
let loading = 0;

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](target);
    loadNext();
  },
  { rootMargin: "600px" },
);

/** Pictures that were scrolled past are not waited for, and those of a dialog come first. */
function loadNext() {
  while (loading < AT_ONCE && near.size) {
    const picture = [...near].find((picture) => picture.closest("dialog")) ?? near.values().next().value;
    near.delete(picture);
    watcher.unobserve(picture);
    loading++;
    picture.load().finally(() => {
      loading--;
      loadNext();
    });
  }
}

/** Its attribute `shows` becomes "picture", "palette" (the row has no file here) or "failure". */
class StoredPicture extends HTMLElement {
  #stop;

  connectedCallback() {
    if (!this.firstChild) watcher.observe(this);
  }

  disconnectedCallback() {
    this.#stop?.abort();
    near.delete(this);
    watcher.unobserve(this);
    if (this.firstChild) URL.revokeObjectURL(this.firstChild.src);
  }

  async load() {
    const { signal } = (this.#stop = new AbortController());
    try {
      const { blob, isPalette } = await thumbnail(this.dataset.id, this.dataset.side, signal);
      this.replaceChildren(Object.assign(new Image(), { src: URL.createObjectURL(blob), alt: "", draggable: false }));
      this.setAttribute("shows", isPalette ? "palette" : "picture");
      this.title = isPalette ? "No local file: these are its colors" : "";
    } catch (error) {
      if (signal.aborted) return;
      this.setAttribute("shows", "failure");
      this.title = error.message;
    }
    this.dispatchEvent(new Event("settled", { bubbles: true }));
  }
}

customElements.define("stored-picture", StoredPicture);

export const storedPicture = (id, side = SIDES.card) => h("stored-picture", { key: id, "data-id": id, "data-side": side });

export const failedPictures = () => document.querySelectorAll("stored-picture[shows=failure]");

export function retryPictures() {
  for (const picture of failedPictures()) {
    picture.removeAttribute("shows");
    watcher.observe(picture);
  }
}
