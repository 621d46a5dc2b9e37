// The Review view.

import { call, explain } from "./api.js";
import { bubble, button, field, h, onSubmit, part, show } from "./dom.js";
import { named, when } from "./words.js";

/**
 * @import {About} from "./api.js"
 * @typedef {{id: string, status: string, category: string, country: ?string, message: string, updated: number}} Escalation
 * @typedef {{created: number, status: ?string, text: ?string}} Note
 * @typedef {Escalation & {messages: {role: string, content: string}[], notes: Note[]}} Case
 * @typedef {{month: string, category: string, referrals: number, escalations: number}} Count
 */

const PAGE = 50;
const REFRESH_MS = 20_000;

let key = "";
let pages = 1;
/** @type {?Case} */
let selected = null;
/** What the list was last drawn from. */
let drawn = "";
/** Notes that are not saved yet, by escalation. @type {Map<string, string>} */
const drafts = new Map();

/**
 * Shows whatever goes wrong in `act`.
 * @param {() => Promise<unknown>} act
 * @returns {() => Promise<void>}
 */
function careful(act) {
  return () =>
    act().then(
      () => show(part("review-error")),
      (error) => show(part("review-error"), explain(error)),
    );
}

/**
 * @param {Escalation} escalation
 * @returns {HTMLElement}
 */
function tags({ category, status, updated, country }) {
  return h(
    "span",
    { class: "row" },
    h("span", { class: "tag urgent" }, named(category)),
    h("span", { class: "tag" }, named(status)),
    h(
      "span",
      { class: "hint" },
      [when(updated), country].filter(Boolean).join(" · "),
    ),
  );
}

/**
 * @param {Escalation} escalation
 * @returns {HTMLElement}
 */
function item(escalation) {
  const { id, message } = escalation;
  const open = careful(async () =>
    present(await call(`v1/escalations/${id}`, { key })),
  );
  const made = button("", open, {
    id: `case-${id}`,
    class: "card",
    "aria-current": String(id === selected?.id),
  });
  show(
    made,
    tags(escalation),
    h("span", { class: "excerpt", dir: "auto" }, message),
  );
  return h("li", {}, made);
}

/**
 * @param {Count[]} counts
 * @returns {HTMLElement}
 */
function table(counts) {
  /** @type {(tag: "th" | "td", cells: unknown[]) => HTMLElement} */
  const row = (tag, cells) =>
    h("tr", {}, ...cells.map((cell) => h(tag, {}, String(cell))));
  const rows = counts.map((count) =>
    row("td", [
      count.month,
      named(count.category),
      count.referrals,
      count.escalations,
    ]),
  );
  return h(
    "table",
    {},
    row("th", ["Month", "Danger", "Referrals", "Cases"]),
    ...rows,
  );
}

/** @returns {Promise<void>} */
async function refresh() {
  const status = field("filter").value;
  /** @type {Escalation[]} */
  const all = [];
  let more = true;
  for (let page = 0; more && page < pages; page++) {
    const query = new URLSearchParams({
      limit: String(PAGE),
      offset: String(PAGE * page),
      ...(status && { status }),
    });
    const found = await call(`v1/escalations?${query}`, { key });
    all.push(...found.data);
    more = found.has_more;
  }
  show(part("counts"), table((await call("v1/referrals", { key })).data));
  part("more").hidden = !more;
  const current = all.find(({ id }) => id === selected?.id);
  if (current && current.updated !== selected?.updated)
    present(await call(`v1/escalations/${current.id}`, { key }), false);
  if (drawn === (drawn = JSON.stringify(all))) return;
  const focused = document.activeElement?.id ?? "";
  show(
    part("cases"),
    ...all.map(item),
    all.length === 0 &&
      h("li", { class: "card hint" }, "There is nothing here."),
  );
  show(
    part("review-status"),
    `${all.length}${more ? " or more" : ""} in the list.`,
  );
  if (focused.startsWith("case-")) document.getElementById(focused)?.focus();
}

/**
 * @param {Note} note
 * @returns {HTMLElement}
 */
function entry({ created, status, text }) {
  return h(
    "li",
    {},
    h(
      "p",
      { class: "hint" },
      [when(created), status && named(status)].filter(Boolean).join(" · "),
    ),
    text && h("p", { class: "said", dir: "auto" }, text),
  );
}

/**
 * @param {Case} found
 * @param {boolean} asked Whether the reviewer asked for it, rather than its having gone on.
 * @returns {void}
 */
function present(found, asked = true) {
  const writing = document.activeElement?.id === "note";
  const { id, status, messages, notes } = found;
  selected = found;
  for (const other of part("cases").querySelectorAll("button"))
    other.ariaCurrent = String(other.id === `case-${id}`);
  const note = h("textarea", { id: "note", rows: 2 }, drafts.get(id));
  note.addEventListener("input", () => drafts.set(id, note.value));
  /** @type {(label: string, status?: string, attributes?: Record<string, string>) => HTMLElement} */
  const action = (label, status, attributes) =>
    button(
      label,
      careful(async () => {
        const changed = await call(`v1/escalations/${id}`, {
          method: "PATCH",
          body: { status, note: note.value, updated: status && found.updated },
          key,
        });
        drafts.delete(id);
        present(changed);
        await refresh();
      }),
      attributes,
    );
  const title = h(
    "h2",
    { tabindex: -1 },
    `Conversation: ${named(status).toLowerCase()}`,
  );
  const turns = messages.map(({ role, content }) =>
    bubble(role, role === "user" ? "Person" : "Hearken", content),
  );
  show(
    part("case"),
    h(
      "div",
      { class: "card" },
      title,
      tags(found),
      h("div", { class: "log" }, ...turns),
    ),
    h(
      "div",
      { class: "card" },
      h("h2", {}, h("label", { for: "note" }, "Notes")),
      notes.length > 0 && h("ol", { class: "turns" }, ...notes.map(entry)),
      note,
      h(
        "div",
        { class: "row" },
        status === "open" &&
          action("Acknowledge", "acknowledged", { class: "primary" }),
        action("Add note"),
        status === "closed"
          ? action("Reopen", "open")
          : action("Close", "closed"),
      ),
    ),
  );
  if (asked) title.focus();
  else if (writing) note.focus();
}

/**
 * @param {boolean} open
 * @returns {void}
 */
function setOpen(open) {
  part("unlock").hidden = open;
  part("desk").hidden = !open;
  field("review-key").value = "";
  part(open ? "filter" : "review-key").focus();
}

/**
 * @param {About} about
 * @returns {void}
 */
export function startReview(about) {
  part("review-off").hidden = about.reviews;
  part("unlock").hidden = !about.reviews;
  onSubmit(
    "unlock",
    careful(async () => {
      key = field("review-key").value;
      await refresh();
      setOpen(true);
    }),
  );
  part("lock").addEventListener("click", () => {
    [key, drawn, selected] = ["", "", null];
    for (const id of ["cases", "case", "counts"]) show(part(id));
    setOpen(false);
  });
  part("filter").addEventListener("change", careful(refresh));
  part("refresh").addEventListener("click", careful(refresh));
  part("more").addEventListener(
    "click",
    careful(() => {
      pages += 1;
      return refresh();
    }),
  );
  setInterval(() => part("desk").hidden || careful(refresh)(), REFRESH_MS);
}
