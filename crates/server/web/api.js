// Calls the server. Keys stay in memory, and go nowhere else.

import { field, part } from "./dom.js";

/**
 * @typedef {{name: string, phone: ?string, text: ?string, url: ?string}} Resource
 * @typedef {{refer: boolean, category: ?string, resources: Resource[]}} Risk
 * @typedef {{strategy: string, probability: number}} Chance
 * @typedef {{reaction: number, interpretation: number, exploration: number}} Empathy
 * @typedef {{role: string, text: string, emotion: ?string, valence: ?number, causes: string[], strategy: ?string}} Turn
 * @typedef {{text: string, strategy: ?string, strategies: Chance[], emotion: ?string, causes: string[],
 *   shift: ?{from: string, to: string}, next_emotion: ?string, keywords: string[], exemplars: {text: string}[],
 *   commonsense: {want: string[]}, stressor: ?string, risk: Risk, turns_left_out: number, last_turn_cut: boolean,
 *   conversation_id?: ?string}} Reply
 * @typedef {{notice: string, notice_interval_seconds: number, stores: boolean, retention_days: ?number,
 *   reviews: boolean, sends_elsewhere: boolean, countries: string[]}} About
 * @typedef {{method?: string, body?: object, key?: string, signal?: AbortSignal}} Request
 */

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {string} code
   */
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

let apiKey = "";

/** @returns {Promise<string>} The key, or nothing if they gave up. */
function askForKey() {
  const dialog = /** @type {HTMLDialogElement} */ (part("key-dialog"));
  part("key-title").textContent = apiKey
    ? "That key was not accepted"
    : "This server needs a key";
  dialog.returnValue = field("api-key").value = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener(
      "close",
      () => resolve(dialog.returnValue && field("api-key").value),
      { once: true },
    );
  });
}

/**
 * Asks for the API key when the server wants one, unless the request brings a key of its own.
 * @param {string} path
 * @param {Request} request
 * @returns {Promise<any>}
 */
export async function call(path, request = {}) {
  const key = encodeKey(request.key ?? apiKey);
  const response = await fetch(path, {
    method: request.method ?? (request.body ? "POST" : "GET"),
    headers: {
      "content-type": "application/json",
      ...(key && { authorization: `Bearer ${key}` }),
    },
    body: JSON.stringify(request.body),
    signal: request.signal,
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  if (response?.status === 401) {
    if (request.key === undefined && (apiKey = await askForKey()))
      return call(path, request);
    throw new Refusal("That needs the right key.", "invalid_api_key");
  }
  throw new Refusal(
    answer?.error?.message ?? "Hearken could not be reached.",
    answer?.error?.code ?? "unreachable",
  );
}

/**
 * A header cannot hold every character, and no key has those.
 * @param {string} key
 * @returns {string}
 */
function encodeKey(key) {
  return key.trim().replace(/[^!-~]/g, "?");
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function explain(error) {
  return error instanceof Refusal
    ? error.message
    : "Something went wrong on this page.";
}
