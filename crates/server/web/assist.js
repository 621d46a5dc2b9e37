// The Assist view, for a peer supporter.

import { call, explain } from "./api.js";
import { chart, turnList } from "./chart.js";
import { button, field, h, onSubmit, part, show } from "./dom.js";
import { country, helplineCard } from "./helplines.js";
import { named, percent } from "./words.js";

/**
 * @import {Chance, Empathy, Risk, Turn} from "./api.js"
 * @import {Child} from "./dom.js"
 * @typedef {{text: string, strategy: string}} Suggestion
 * @typedef {{strategy: string, empathy: Empathy, tips: string[]}} Feedback
 * @typedef {{suggestions: Suggestion[], strategies: Chance[], feedback: ?Feedback, analysis: {turns: Turn[], risk: Risk}}} Advice
 */

const EXAMPLE = `Caller: I was so excited when I got the job in a new city.
Me: That's a big move. How has it been?
Caller: Lonely, honestly. I eat dinner alone every night and I miss my friends.
Me: The evenings sound long.
Caller: They are. A colleague invited me to a quiz on Thursday, but I'm nervous about going.`;

/** @type {[keyof Empathy, string][]} */
const MECHANISMS = [
  ["reaction", "Reaction: it shows warmth"],
  ["interpretation", "Interpretation: it shows understanding"],
  ["exploration", "Exploration: it asks for more"],
];

/**
 * @param {string} title
 * @param {...Child} children
 * @returns {HTMLElement}
 */
function card(title, ...children) {
  return h("div", { class: "card" }, h("h2", {}, title), ...children);
}

/**
 * @param {Suggestion} suggestion
 * @param {number} place
 * @returns {HTMLElement}
 */
function editable({ text, strategy }, place) {
  const box = h("textarea", { id: `suggestion-${place}`, rows: 3 }, text);
  const done = h("span", { class: "status", role: "status" });
  const copy = async () => {
    box.select();
    // There is no clipboard on a plain-HTTP page of another machine.
    const copied = await navigator.clipboard?.writeText(box.value).then(
      () => true,
      () => false,
    );
    show(done, copied ? "Copied" : "Selected, for you to copy");
  };
  box.addEventListener("input", () => show(done));
  const action = button("Copy", copy, {
    class: "link",
    "aria-label": `Copy reply ${place + 1}`,
  });
  return h(
    "div",
    { class: "suggestion" },
    h(
      "div",
      { class: "row apart" },
      h("label", { for: box.id }, named(strategy)),
      h("span", { class: "row" }, done, action),
    ),
    box,
  );
}

/**
 * @param {Feedback} feedback
 * @returns {HTMLElement}
 */
function onDraft({ strategy, empathy, tips }) {
  const levels = MECHANISMS.map(([name, label]) =>
    h(
      "li",
      { class: "row apart" },
      label,
      h(
        "span",
        { class: "tag" },
        ["Lacks it", "Some", "Strong"][empathy[name]],
      ),
    ),
  );
  return card(
    "Your draft",
    h("p", {}, "Its strategy: ", h("strong", {}, named(strategy))),
    h("ul", { class: "fields" }, ...levels),
    tips.length > 0 &&
      h("ul", { class: "tips" }, ...tips.map((tip) => h("li", {}, tip))),
    h("p", { class: "hint" }, "A good reply need not do all three."),
  );
}

/**
 * @param {Chance[]} strategies
 * @returns {HTMLElement}
 */
function likely(strategies) {
  const cells = strategies
    .slice(0, 4)
    .flatMap(({ strategy, probability }) => [
      h("span", {}, named(strategy)),
      h("progress", { value: probability, "aria-hidden": "true" }),
      h("span", { class: "hint" }, percent(probability)),
    ]);
  return card("Likely next steps", h("div", { class: "bars" }, ...cells));
}

/**
 * @param {Advice} advice
 * @returns {void}
 */
function present({ suggestions, strategies, feedback, analysis }) {
  const { category, resources } = analysis.risk;
  const help = resources.length > 0 && helplineCard(category, resources);
  if (help) help.classList.add("card");
  show(
    part("advice"),
    category &&
      h(
        "p",
        { class: "error", role: "alert" },
        h(
          "strong",
          {},
          `Someone may be in danger: ${named(category).toLowerCase()}.`,
        ),
        " Follow your team's protocol.",
      ),
    help,
    card(
      "How their feelings moved",
      chart(analysis.turns),
      h("p", { class: "hint" }, "Marked words seem to cause the feeling."),
      turnList(analysis.turns),
    ),
    strategies.length > 0 && likely(strategies),
    card(
      "Replies to edit",
      ...suggestions.map(editable),
      suggestions.length === 0 &&
        h(
          "p",
          {},
          "Hearken reads only English, so it can neither suggest a reply nor judge the risk.",
        ),
    ),
    feedback && onDraft(feedback),
  );
}

/** @returns {Promise<void>} */
async function read() {
  if (part("read").ariaDisabled === "true") return;
  part("read").ariaDisabled = "true";
  show(part("assist-status"), "Reading…");
  show(part("assist-error"));
  const [transcript, seeker, draft] = ["transcript", "seeker", "draft"].map(
    (id) => field(id).value.trim() || undefined,
  );
  try {
    present(
      await call("v1/suggest", {
        body: { transcript, seeker, draft, country: country() },
      }),
    );
    show(part("assist-status"), "The results follow.");
    part("advice").firstElementChild?.scrollIntoView({ block: "nearest" });
  } catch (error) {
    show(part("assist-status"));
    show(part("advice"));
    show(part("assist-error"), explain(error));
  }
  part("read").ariaDisabled = "false";
}

/** @returns {void} */
export function startAssist() {
  onSubmit("assist-form", read);
  field("transcript").addEventListener(
    "input",
    () => (part("example").hidden = field("transcript").value !== ""),
  );
  part("example").addEventListener("click", () => {
    field("transcript").value = EXAMPLE;
    part("example").hidden = true;
    part("read").focus();
  });
}
