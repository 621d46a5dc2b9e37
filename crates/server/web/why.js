// The plan behind a reply.

import { h } from "./dom.js";
import { named, percent } from "./words.js";

/** @import {Reply} from "./api.js" */

/**
 * @param {Reply} reply
 * @returns {[string, string | null | undefined][]}
 */
function reasons(reply) {
  if (reply.risk.category)
    return [
      ["Written by", "The safety guard, in fixed words"],
      ["It noticed", named(reply.risk.category)],
    ];
  if (!reply.strategy && !reply.next_emotion)
    return [["Written by", "The safety guard, in fixed words"]];
  const { shift } = reply;
  const before =
    shift && shift.from !== shift.to ? `, after ${shift.from}` : "";
  const others = reply.strategies
    .filter(({ strategy }) => strategy !== reply.strategy)
    .slice(0, 2);
  return [
    ["You seem", reply.emotion && reply.emotion + before],
    ["Because of", reply.causes.join(", ")],
    ["You may want", reply.commonsense.want[0]],
    ["Topic", reply.stressor],
    ["Its plan", reply.strategy && named(reply.strategy)],
    [
      "It weighed",
      others
        .map(
          ({ strategy, probability }) =>
            `${named(strategy)} (${percent(probability)})`,
        )
        .join(", "),
    ],
    ["Its tone", reply.next_emotion],
    ["Keywords", reply.keywords.join(", ")],
    ["An example", reply.exemplars[0]?.text],
  ];
}

/**
 * @param {Reply} reply
 * @returns {HTMLElement}
 */
export function why(reply) {
  const rows = reasons(reply).flatMap(([name, value]) =>
    value ? [h("dt", {}, name), h("dd", {}, value)] : [],
  );
  return h(
    "details",
    { class: "why", open: "" },
    h("summary", {}, "Why this reply: the AI's guesses"),
    h("dl", {}, ...rows),
  );
}
