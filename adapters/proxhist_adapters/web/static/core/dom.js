// Views describe elements with `h`, and `patch` makes the page match. An element that is described
// again is kept, and with it its focus and typed text. Nothing here parses markup, so file names
// and metadata can only ever be text.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap(); // an element's last description

/**
 * Props are attributes, except:
 * - `onclick` and the like, `value`, `checked`, `open`, and `style` (an object of CSS properties);
 * - `key`, which tells siblings apart when they come, go or move;
 * - `after`, which is called with the element each time that it has been patched;
 * - `memo`, a list: while it stays the same, the only child, a function, is not called again.
 */
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

/** Give `parent` these children. `false` and `null` hold a place, so that siblings keep theirs. */
export function patch(parent, children) {
  const old = described.get(parent)?.nodes ?? new Map();
  const wanted = new Map(identified(children, ""));
  for (const [key, node] of old) if (!wanted.has(key)) node.remove();
  const nodes = new Map();
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = old.get(key) ?? create(child, parent);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) update(node, child);
    else if (node.data !== String(child)) node.data = child;
    nodes.set(key, node);
  }
  described.set(parent, { ...described.get(parent), nodes });
}

function* identified(children, path) {
  for (const [place, child] of children.entries()) {
    if (Array.isArray(child)) yield* identified(child, `${path}${place}.`);
    else if (child) yield [`${path}${child.tag} ${child.props?.key ?? place}`, child];
  }
}

function create({ tag }, parent) {
  if (!tag) return new Text();
  return tag === "svg" || parent.namespaceURI === SVG
    ? document.createElementNS(SVG, tag)
    : document.createElement(tag);
}

function update(element, { props, children }) {
  const before = described.get(element)?.props ?? {};
  if (props.memo?.every((part, i) => part === before.memo?.[i])) return;
  // Children come first, since a <select> can only take the value of an option that it has.
  if (children.length || described.get(element)?.nodes)
    patch(element, props.memo ? [children[0]()] : children);
  for (const name of Object.keys({ ...before, ...props }))
    set(element, name, props[name], before[name]);
  described.set(element, { ...described.get(element), props });
  props.after?.(element);
}

function set(element, name, value, before) {
  if (name === "key" || name === "memo" || name === "after") return;
  if (name === "checked" || (name === "value" && element.tagName === "SELECT"))
    element[name] = value;
  else if (value === before) return;
  else if (name === "value" || name === "open") element[name] = value ?? null;
  else if (name.startsWith("on"))
    element[name] = value && ((event) => void value(event)); // or `false` would cancel it
  else if (name === "style") {
    for (const property of Object.keys({ ...before, ...value }))
      element.style.setProperty(property, value?.[property] ?? "");
  } else if (value == null || (value === false && !name.startsWith("aria-")))
    element.removeAttribute(name);
  else element.setAttribute(name, value);
}

/** Run `change`. If it removes the element that has the focus, what is nearest takes the focus. */
export function keepingFocus(change) {
  const trail = [];
  for (let node = document.activeElement; node; node = node.parentElement) trail.push(node);
  change();
  if (!trail.length || trail[0].isConnected || document.activeElement !== document.body) return;
  for (const node of trail.filter((node) => node.isConnected)) {
    for (const control of [node, ...node.querySelectorAll("button, summary, [type=file]")]) {
      control.focus({ preventScroll: true });
      if (document.activeElement !== document.body) return;
    }
  }
}

/** Call `move` with each position of the pointer that went down in `event`, then `end`. */
export function drag(event, move, end) {
  const target = event.currentTarget;
  const stop = new AbortController();
  target.setPointerCapture(event.pointerId);
  target.addEventListener("pointermove", move, { signal: stop.signal });
  for (const name of ["pointerup", "pointercancel"]) {
    target.addEventListener(name, () => (stop.abort(), end()), { signal: stop.signal });
  }
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Where in `element` a pointer is, from 0 to 1 across and down. */
export function within(element, { clientX, clientY }) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1)];
}
