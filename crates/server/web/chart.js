// How a seeker's feelings moved: a chart, and the turns with their cause words marked.

import { h, svg } from "./dom.js";
import { named } from "./words.js";

/** @import {Turn} from "./api.js" */

/** The page's width for each name in the chart. The list has them all. */
const LABEL_PX = 130;
const MOST_LABELS = 5;
/** Where a feeling that is neither pleasant nor painful lies. */
const MIDDLE = 100;

/**
 * @param {Turn[]} turns
 * @returns {Element}
 */
export function chart(turns) {
  const felt = turns.flatMap(({ role, emotion, valence }, index) =>
    role === "seeker" && emotion
      ? [{ emotion, number: index + 1, y: MIDDLE - 56 * (valence ?? 0) }]
      : [],
  );
  if (felt.length === 0)
    return h("p", { class: "hint" }, "No clear feeling shows yet.");
  const points = felt.map((point, place) => ({
    ...point,
    x: `${10 + (80 * (place + 0.5)) / felt.length}%`,
  }));
  const isLabelled = (/** @type {number} */ place) =>
    place %
      Math.ceil(
        points.length /
          Math.min(MOST_LABELS, Math.round(innerWidth / LABEL_PX)),
      ) ===
    0;
  return svg(
    "svg",
    {
      class: "chart",
      role: "img",
      "aria-label": `Their feelings, in order: ${felt.map(({ emotion }) => emotion).join(", ")}`,
    },
    svg("text", { class: "axis", x: 0, y: 12 }, "Pleasant"),
    svg("text", { class: "axis", x: 0, y: 196 }, "Painful"),
    svg("line", { class: "zero", x1: 0, x2: "100%", y1: MIDDLE, y2: MIDDLE }),
    ...points
      .slice(1)
      .map(({ x, y }, place) =>
        svg("line", { x1: points[place].x, y1: points[place].y, x2: x, y2: y }),
      ),
    ...points.map(({ x, y, emotion, number }) =>
      svg(
        "circle",
        { cx: x, cy: y, r: 6 },
        svg("title", {}, `Turn ${number}: ${emotion}`),
      ),
    ),
    ...points
      .filter((_, place) => isLabelled(place))
      .map(({ x, y, emotion }) =>
        svg("text", { x, y: y + (y < MIDDLE ? -12 : 22) }, emotion),
      ),
  );
}

/**
 * @param {Turn} turn
 * @returns {(Node | string)[]}
 */
function marked({ role, text, causes }) {
  const isCause = (/** @type {string} */ word) =>
    role === "seeker" && causes.includes(word.toLowerCase().replace("’", "'"));
  return text
    .split(/([\p{L}\p{N}]+(?:['’][\p{L}\p{N}]+)*)/u)
    .map((word) => (isCause(word) ? h("mark", {}, word) : word));
}

/**
 * @param {Turn[]} turns
 * @returns {HTMLElement}
 */
export function turnList(turns) {
  const items = turns.map((turn) => {
    const isSeeker = turn.role === "seeker";
    const tag = isSeeker ? turn.emotion : turn.strategy && named(turn.strategy);
    return h(
      "li",
      {},
      h(
        "div",
        { class: "row" },
        h("span", { class: "hint" }, isSeeker ? "They" : "You"),
        tag && h("span", { class: "tag" }, tag),
      ),
      h("p", { class: "said", dir: "auto" }, ...marked(turn)),
    );
  });
  return h("ol", { class: "turns" }, ...items);
}
