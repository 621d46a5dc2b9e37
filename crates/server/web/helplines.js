// The person's country, and the card of its helplines.

import { call } from "./api.js";
import { h, show } from "./dom.js";

/** @import {Resource} from "./api.js" */

const REGIONS = new Intl.DisplayNames("en", { type: "region" });

/** @type {string[]} */
let countries = [];
let chosen = "";

/**
 * Starts from the region of the browser's language.
 * @param {string[]} known Those that have helplines.
 * @returns {void}
 */
export function setCountries(known) {
  countries = known.toSorted((a, b) => nameOf(a).localeCompare(nameOf(b)));
  // Later languages are no guide: many browsers add en-US to any list.
  const region = /-([A-Z]{2})\b/.exec(navigator.language)?.[1] ?? "";
  chosen = countries.includes(region) ? region : "";
}

/** @returns {string} Two letters, or nothing. */
export function country() {
  return chosen;
}

/**
 * @param {string} code
 * @returns {string}
 */
function nameOf(code) {
  return REGIONS.of(code) ?? code;
}

/**
 * @param {Resource} resource
 * @returns {HTMLElement}
 */
function line({ name, phone, text, url }) {
  const site =
    url &&
    !phone &&
    !text &&
    h(
      "a",
      { href: url, target: "_blank", rel: "noreferrer" },
      new URL(url).host,
    );
  const dial =
    phone &&
    h("a", { href: `tel:${phone.replace(/[^\d+*]/g, "")}` }, `Call ${phone}`);
  return h(
    "li",
    {},
    h("span", {}, name),
    h(
      "span",
      { class: "row" },
      dial,
      text && h("strong", {}, `Text ${text}`),
      site,
    ),
  );
}

/**
 * @param {?string} category The danger, which decides what comes first.
 * @param {Resource[]} [resources] Those of the chosen country, if they are at hand.
 * @returns {HTMLElement}
 */
export function helplineCard(category, resources) {
  const list = h("ul", {}, ...(resources ?? []).map(line));
  const options = countries.map((code) =>
    h("option", { value: code }, nameOf(code)),
  );
  const picker = h(
    "select",
    {},
    ...options,
    h("option", { value: "" }, "Somewhere else"),
  );
  picker.value = chosen;
  const load = async () => {
    const code = (chosen = picker.value);
    const directory = {
      name: "Helplines in any country",
      phone: null,
      text: null,
      url: "https://findahelpline.com",
    };
    const query = new URLSearchParams({
      country: code,
      ...(category && { category }),
    });
    const found = await call(`v1/helplines?${query}`).catch(() => ({
      resources: [directory],
    }));
    if (code === picker.value) show(list, ...found.resources.map(line));
  };
  picker.addEventListener("change", load);
  if (!resources) load();
  return h(
    "div",
    { class: "helplines" },
    h(
      "div",
      { class: "row apart" },
      h("h2", {}, "People who can help"),
      h("label", { class: "row" }, "Country", picker),
    ),
    list,
    h(
      "p",
      { class: "hint" },
      "If anyone is in danger right now, call your local emergency number.",
    ),
  );
}
