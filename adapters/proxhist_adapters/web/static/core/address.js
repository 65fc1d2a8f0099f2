// The address: all that a link to this page holds, written after the "#" as `color=red:60&pages=2`.
// Browsers never send that part, so a search appears in no server's log.

/** Raise on a value that cannot be right, as in a link that was cut short. */
function checked(value, isRight) {
  if (!isRight) throw new SyntaxError();
  return value;
}

// Each kind of field: its value when the address does not name it, and how to read and write it.
// An id can hold lone surrogates, for the bytes of a file name, which only JSON's escapes can carry.
const text = (none = null) => ({
  none,
  read: (given) => (given.startsWith('"') ? JSON.parse(given) : given),
  write: (value) =>
    value.startsWith('"') || !value.isWellFormed() ? JSON.stringify(value) : value,
});
const choice = (...names) => ({
  ...text(names[0]),
  read: (given) => checked(given, names.includes(given)),
});
const number = (none, low, high) => ({
  none,
  read: (given) => checked(+given, given >= low && given <= high),
  write: String,
});
const flag = { none: false, read: (given) => given === "1", write: () => "1" };
const json = {
  none: null,
  read: (given) => checked(JSON.parse(given), /^[{"]/.test(given)),
  write: JSON.stringify,
};
const many = (kind) => ({ ...kind, none: [], repeats: true });
const tuple = (kind, length) => ({
  none: null,
  read: (given) => checked(given.split(","), given.split(",").length === length).map(kind.read),
  write: (values) => values.map(kind.write).join(","),
});
const fraction = { ...number(null, 0, 1), write: (value) => String(+value.toFixed(3)) };

const color = {
  read(given) {
    const [, minus, name, share] = given.match(/^(-?)([^:]+)(?::(\d+))?$/);
    return { name, share: +share || null, excluded: Boolean(minus) };
  },
  write: ({ name, share, excluded }) => `${excluded ? "-" : ""}${name}${share ? `:${share}` : ""}`,
};

// A point of a stroke is two of these characters, so a sketch has up to 64 positions a side.
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const stroke = {
  read(given) {
    const [, hex, width, digits] = given.match(/^([0-9a-f]{6})?\.(\d\d?)\.((?:[\w-]{2})+)$/);
    const points = digits
      .match(/../g)
      .map((pair) => [...pair].map((digit) => DIGITS.indexOf(digit)));
    return { hex: hex ? `#${hex}` : null, width: +width, points };
  },
  write: ({ hex, width, points }) =>
    `${hex?.slice(1) ?? ""}.${width}.${points
      .flat()
      .map((n) => DIGITS[n])
      .join("")}`,
};

const FIELDS = {
  view: choice("search", "sketch", "duplicates"),
  // What is looked for
  like: many(text()), // ids of stored examples
  upload: many(text()), // keys of uploaded examples, in `state.uploads`
  box: tuple(fraction, 4), // the part of the only example: left, top, right, bottom
  color: many(color), // {name, share or null, excluded}
  mode: choice("contains", "consists", "within"),
  relation: choice("and", "next_to", "apart_from"),
  pair: tuple(text(), 2), // the two colors of `relation`
  subject: flag, // ignore a plain background
  stroke: many(stroke), // {hex or null to erase, width, points}
  where: many(json), // filters, as the API takes them
  // How it is ranked
  meaning: fraction,
  context: flag,
  weights: tuple(fraction, 3),
  group: text(),
  max: number(null, 0, Infinity),
  exact: flag,
  // The review of duplicates
  review: json, // the request that Find made
  keep: many(text()), // ids to keep in place of their group's first
  skip: many(text()), // the first ids of groups that are left alone
  // What is shown of it
  pages: number(1, 1, 100_000),
  open: text(), // each of these three is a dialog, about one id
  why: text(),
  compare: text(),
};

/** A value that cannot be read is left out. */
export function readAddress(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  const field = ([name, { none, read, repeats }]) => {
    const values = [];
    for (const written of given.getAll(name)) {
      try {
        values.push(read(written));
      } catch {
        continue;
      }
    }
    return [name, repeats ? values : (values[0] ?? none)];
  };
  return Object.fromEntries(Object.entries(FIELDS).map(field));
}

export function writeAddress(address) {
  const parts = Object.entries(FIELDS).flatMap(([name, { none, write, repeats }]) => {
    const values = repeats ? address[name] : address[name] === none ? [] : [address[name]];
    return values.map(
      (value) =>
        `${name}=${encodeURIComponent(write(value)).replace(/%(2C|2F|3A)/g, decodeURIComponent)}`,
    );
  });
  return parts.length ? `#${parts.join("&")}` : "";
}

export const START = readAddress("");
