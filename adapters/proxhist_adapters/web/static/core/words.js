// Numbers, ids and facts as people read them.

export const percent = (share) => `${Math.round(share * 100)}%`;
export const number = (n) => n.toLocaleString("en", { maximumFractionDigits: 6 });
export const counted = (n, one, several = `${one}s`) => `${number(n)} ${n === 1 ? one : several}`;
export const listed = (words, type = "conjunction") =>
  new Intl.ListFormat("en", { type }).format(words);
export const sentence = (line) =>
  `${line[0].toUpperCase()}${line.slice(1)}${/[.?]$/.test(line) ? "" : "."}`;
export const baseName = (id) => id.split(/[\\/]/).pop() || id;
export const folderOf = (id) => id.replace(/[\\/]?[^\\/]*$/, "");

export function fileSize(bytes) {
  if (bytes < 1e3) return counted(bytes, "byte");
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** An ISO year, month, day or time. A camera's time has no zone, so it is shown as it is. */
export function date(iso, { time = false } = {}) {
  const [, year, month, day, clock] =
    iso.match(/^(\d{4})(?:-(\d\d))?(?:-(\d\d))?(?:.(\d\d:\d\d))?/) ?? [];
  if (!month) return iso;
  const monthName = new Date(2000, month - 1).toLocaleString("en", {
    month: day ? "short" : "long",
  });
  return `${day ? `${+day} ` : ""}${monthName} ${year}${time && clock ? `, ${clock}` : ""}`;
}

export const pixels = ({ width, height }) => width && `${number(width)} × ${number(height)}`;

const FACT_NAMES = {
  "picture.color": "Main color",
  "picture.colors": "Has the color",
  "picture.folder": "Folder",
  "picture.taken": "Date",
  "picture.month": "Month",
  "picture.shape": "Shape",
  "picture.camera": "Camera",
  "picture.format": "Format",
  "picture.monochrome": "Monochrome",
  "picture.width": "Width",
  "picture.height": "Height",
  "picture.bytes": "Bytes",
};

export const isFact = (key) => Object.hasOwn(FACT_NAMES, key);
export const keyName = (key) => (isFact(key) ? FACT_NAMES[key] : key);

export function valueName(key, value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "string") return JSON.stringify(value);
  if (key === "picture.taken" || key === "picture.month") return date(value);
  return key === "picture.folder" ? baseName(value) : value || "(empty)";
}
