// What the API's names are called on the page.

/** @type {Record<string, string>} */
const NAMES = {
  question: "Ask a question",
  restatement: "Say it back",
  reflection: "Reflect the feeling",
  self_disclosure: "Share an experience",
  affirmation: "Reassure",
  suggestion: "Suggest a step",
  information: "Give information",
  other: "Answer simply",
  suicide: "Suicide",
  medical: "Medical emergency",
  harm_to_others: "Harm to others",
  self_harm: "Self-harm",
  abuse: "Abuse",
  third_party: "Someone else at risk",
  open: "Open",
  acknowledged: "Acknowledged",
  closed: "Closed",
};

/**
 * @param {string} name Of a strategy, a danger or a status.
 * @returns {string}
 */
export function named(name) {
  return NAMES[name] ?? name;
}

/**
 * @param {number} share
 * @returns {string}
 */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/**
 * @param {number} seconds Since 1970.
 * @returns {string}
 */
export function when(seconds) {
  return new Date(1000 * seconds).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
}
