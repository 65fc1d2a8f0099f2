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
    for (const { target, isIntersecting } of entries)
      near[isIntersecting && target.isWaiting ? "add" : "delete"](target);
    loadNext();
  },
  { rootMargin: "600px" },
);

// Watching thousands of pictures would slow every frame, so those of a grid wait for their block.
const farBlocks = new WeakSet();
const blockWatcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      farBlocks[isIntersecting ? "delete" : "add"](target);
      for (const picture of target.querySelectorAll("stored-picture")) picture.watch();
    }
  },
  { rootMargin: "600px" },
);

/** Pictures that were scrolled past are not waited for, and those of a dialog come first. */
function loadNext() {
  while (loading < AT_ONCE && near.size) {
    const picture =
      [...near].find((picture) => picture.closest("dialog")) ?? near.values().next().value;
    loading++;
    picture.load().finally(() => {
      loading--;
      loadNext();
    });
  }
}

/** Its attribute `shows` becomes "picture", "palette" (the row has no file here) or "failure". */
class StoredPicture extends HTMLElement {
  #stop = null; // set once it has begun to load

  connectedCallback() {
    const block = this.closest(".grid");
    if (block) blockWatcher.observe(block);
    this.watch();
  }

  disconnectedCallback() {
    this.#stop?.abort();
    if (this.firstChild) URL.revokeObjectURL(this.firstChild.src);
    else this.#stop = null; // it may only be moving within its grid
    this.watch();
  }

  get isWaiting() {
    return this.isConnected && !this.#stop;
  }

  /** Wait for it to come near the screen, or stop waiting. */
  watch() {
    if (this.isWaiting && !farBlocks.has(this.closest(".grid"))) return watcher.observe(this);
    watcher.unobserve(this);
    near.delete(this);
  }

  retry() {
    this.#stop = null;
    this.removeAttribute("shows");
    this.watch();
  }

  async load() {
    const { signal } = (this.#stop = new AbortController());
    this.watch();
    try {
      const { blob, isPalette } = await thumbnail(this.dataset.id, this.dataset.side, signal);
      this.replaceChildren(
        Object.assign(new Image(), { src: URL.createObjectURL(blob), alt: "", draggable: false }),
      );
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

export const storedPicture = (id, side = SIDES.card) =>
  h("stored-picture", { key: id, "data-id": id, "data-side": side });

export const failedPictures = () => document.querySelectorAll("stored-picture[shows=failure]");

export const retryPictures = () => failedPictures().forEach((picture) => picture.retry());
