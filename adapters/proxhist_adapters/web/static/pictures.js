// Images of stored rows and of examples. They are fetched, since an <img> cannot send a token.

import { thumbnail } from "./api.js";
import { h } from "./dom.js";

const CARD_SIDE = 384;
const waiting = new WeakMap();

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting || !target.isConnected) watcher.unobserve(target);
      if (isIntersecting) load(target, waiting.get(target));
    }
  },
  { rootMargin: "600px" },
);

async function load(image, id) {
  try {
    const { blob, isPalette } = await thumbnail(id, CARD_SIDE);
    if (isPalette) image.title = "No local file: these are its colors";
    image.addEventListener("load", () => URL.revokeObjectURL(image.src));
    image.src = URL.createObjectURL(blob);
  } catch (error) {
    image.parentElement.title = error.message;
  }
}

/** A stored row's image. It loads when it comes near the screen. */
export function photo(id) {
  const image = h("img", { class: "photo", alt: "" });
  waiting.set(image, id);
  watcher.observe(image);
  return image;
}

export function dataUrl(blob) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result));
    reader.readAsDataURL(blob);
  });
}

export function blobOf(url) {
  return new Blob([Uint8Array.from(atob(url.split(",")[1]), (byte) => byte.charCodeAt(0))]);
}
