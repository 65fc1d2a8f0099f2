// The review of duplicates. It deletes nothing: what comes of it is a list to download.

import { h } from "../core/dom.js";
import { button, checkbox, icon, notice, problem, slider, spinner } from "../core/parts.js";
import { storedPicture } from "../core/pictures.js";
import { act, actionOf } from "../core/requests.js";
import { go, setControls, state } from "../core/state.js";
import { baseName, counted, date, fileSize, folderOf, number, pixels } from "../core/words.js";
import { conditionWords } from "../library/conditions.js";
import { chips } from "../library/results.js";
import { decided, downloadList, reviewRequest } from "./groups.js";

const GROUPS_A_PAGE = 20;
const LOOSEST = 0.1;

/** What Find would ask for: the controls, or else what it asked for last. */
function settings() {
  const { review } = state.address;
  const {
    threshold = review?.threshold ?? state.collection.default_threshold,
    edits = review?.edits ?? false,
  } = state.controls;
  return { threshold, edits };
}

function find() {
  state.controls["panel of duplicates"] = ""; // on a phone it would cover the groups
  go({
    review: { where: state.address.where, ...settings(), run: Date.now() },
    keep: [],
    skip: [],
  });
}

export function reviewPanel() {
  const { threshold, edits } = settings();
  return [
    h(
      "p",
      { class: "faint" },
      "Finds resized, recompressed, mirrored and turned copies, and marks the best one. Nothing is deleted.",
    ),
    checkbox(
      "Also find versions",
      edits,
      (edits) => setControls({ edits }),
      "Crops, borders, watermarks and other edits. Slower.",
    ),
    h(
      "label",
      { class: "setting" },
      h("span", {}, "Looseness ", h("output", { class: "number faint" }, threshold.toFixed(2))),
      slider("Looseness", threshold, (threshold) => setControls({ threshold }), {
        max: LOOSEST,
        step: 0.01,
      }),
    ),
    button("Find", find, { class: "primary" }),
  ];
}

export const keep = (group, { id }) =>
  go(
    {
      keep: [
        ...state.address.keep.filter((other) => !group.same.some((member) => member.id === other)),
        ...(id === group.first ? [] : [id]),
      ],
    },
    { replace: true },
  );

export function roleBadge(group, member) {
  const role =
    member.kind === "version"
      ? "Version"
      : member === group.keeper || group.isSkipped
        ? "Keep"
        : "Copy";
  return h("span", { class: `badge ${role.toLowerCase()}` }, role);
}

export function memberFacts({ id, path, picture, differences }) {
  const folder = folderOf(path ?? "");
  return [
    h("strong", { class: "cut name", title: id }, baseName(id)),
    h(
      "span",
      { class: "number" },
      [pixels(picture), picture.bytes && fileSize(picture.bytes), picture.format]
        .filter(Boolean)
        .join(" · "),
    ),
    h("span", { class: "faint" }, picture.taken ? date(picture.taken, { time: true }) : "No date"),
    h("span", { class: "faint cut folder", title: folder }, h("bdi", {}, folder || "No file")),
    differences.length > 0 && h("span", { class: "differences" }, differences.join(", ")),
  ];
}

function memberCard(group, member) {
  const name = baseName(member.id);
  const isChoice = member.kind !== "version" && group.same.length > 1 && !group.isSkipped;
  const isKeeper = member === group.keeper;
  return h(
    "li",
    { key: member.id, class: isKeeper ? "member keeper" : "member" },
    button([storedPicture(member.id), roleBadge(group, member)], () => go({ compare: member.id }), {
      class: "open",
      "aria-label": `Look closely at ${name}`,
    }),
    memberFacts(member),
    isChoice &&
      h(
        "label",
        { class: "check" },
        h("input", {
          type: "radio",
          name: group.first,
          checked: isKeeper,
          "aria-label": `Keep ${name}`,
          onchange: () => keep(group, member),
        }),
        "Keep this one",
      ),
  );
}

function groupSection(group) {
  const { first, same, copies, versions, verified, isSkipped, listed } = group;
  const setSkipped = (on) =>
    go(
      { skip: [...state.address.skip.filter((id) => id !== first), ...(on ? [first] : [])] },
      { replace: true },
    );
  const title = [
    copies.length && counted(copies.length, "copy", "copies"),
    versions.length && counted(versions.length, "version"),
  ]
    .filter(Boolean)
    .join(" and ");
  const cards = (members, label) =>
    h(
      "ul",
      { class: "members", "aria-label": label },
      members.map((member) => memberCard(group, member)),
    );
  return h(
    "section",
    { key: first, class: "group" },
    h(
      "header",
      { class: "row" },
      h("h3", { class: "grow cut" }, `${title} of ${baseName(first)}`),
      verified && copies.length > 0 && checkbox("Keep all", isSkipped, setSkipped),
    ),
    !verified &&
      h(
        "p",
        { class: "remark" },
        "Not verified, since a file could not be read. This group stays off the list.",
      ),
    verified &&
      !isSkipped &&
      listed.length < copies.length &&
      h("p", { class: "remark" }, "A name with a line break stays off the list."),
    h(
      "div",
      { class: "sets" },
      cards(same, "The picture and its copies"),
      versions.length > 0 && h("div", { class: "versions" }, cards(versions, "Versions")),
    ),
  );
}

function progress() {
  const { stage = "starting", done = 0, total = null } = state.controls.reviewProgress ?? {};
  return notice(
    "Looking for duplicates",
    `${stage}${total ? `: ${number(done)} of ${number(total)}` : ""}`,
    h("progress", { key: Boolean(total), ...(total && { max: total, value: done }) }),
  );
}

function downloadBar(groups) {
  const [listed, download] = [groups.flatMap((group) => group.listed), actionOf("download")];
  const bytes = listed.reduce((sum, { picture }) => sum + (picture.bytes ?? 0), 0);
  return [
    h(
      "div",
      { class: "remark download" },
      h(
        "span",
        { id: "listed" },
        h(
          "strong",
          {},
          `${counted(listed.length, "verified copy", "verified copies")}, ${fileSize(bytes)}.`,
        ),
        " The list never holds a version, or the one to keep.",
      ),
      button(
        [download.pending ? spinner() : icon("download"), "Download the list"],
        () => act("download", downloadList),
        { class: "primary", disabled: !listed.length },
      ),
    ),
    problem(download),
  ];
}

export function reviewView() {
  const { review, pages } = state.address;
  const asked = reviewRequest();
  const groups = review && asked.value?.groups.map(decided);
  const isCurrent = groups && asked.value.run === review.run;
  const scope = review?.where?.length
    ? `, among ${review.where.map(conditionWords).join("; ")}`
    : "";
  const more = () => go({ pages: pages + 1 }, { replace: true });
  const sections = () => [
    groups.length > 0
      ? downloadBar(groups)
      : notice(
          "None found",
          review.edits
            ? "A larger looseness finds more."
            : "Also find versions, or raise the looseness, to find more.",
        ),
    groups.slice(0, pages * GROUPS_A_PAGE).map(groupSection),
    groups.length > pages * GROUPS_A_PAGE &&
      h("div", { class: "end" }, button("Show more", more, { id: "more" })),
  ];
  return h(
    "main",
    { key: "review", tabindex: -1, "aria-busy": Boolean(asked.pending) },
    problem(asked),
    h(
      "div",
      { class: "heading" },
      h("h2", { id: "title" }, review?.id ? `Versions of ${baseName(review.id)}` : "Duplicates"),
      h(
        "p",
        { id: "status", class: "faint", role: "status" },
        isCurrent && counted(groups.length, "group") + scope,
      ),
    ),
    chips(),
    !review && notice("Look for copies", "Press Find. A large collection takes a while."),
    asked.pending ? progress() : groups && sections(),
  );
}
