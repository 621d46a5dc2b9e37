// The Talk view. The conversation lives in this page's memory, and in the server's store if it has one.

import { Refusal, call, explain } from "./api.js";
import { bubble, button, field, h, onSubmit, part, show } from "./dom.js";
import { country, helplineCard } from "./helplines.js";
import { why } from "./why.js";

/** @import {About, Reply} from "./api.js" */

/** The server's list of helplines starts so. The card takes its place. */
const HELPLINES = "\n\nPeople who can help";

/** @type {{role: string, content: string, strategy?: ?string}[]} */
let messages = [];
/** The stored conversations that this one has been, the current one last. @type {string[]} */
let ids = [];
/** @type {?AbortController} */
let waiting = null;
let noticed = Date.now();
let toldOfLimit = false;

/**
 * @param {About} about
 * @returns {string}
 */
function privacy(about) {
  const days = about.retention_days;
  const kept = `This server keeps the conversation ${days ? `for ${days} days, or until you delete it` : "until you delete it"}.`;
  return [
    about.stores
      ? kept
      : "Nothing that you write is kept. Closing this page ends the conversation.",
    about.reviews &&
      "If you seem to be in danger, the people who run it may read it, though perhaps not at once, and keep it until they have.",
    about.sends_elsewhere &&
      "Your messages go to another server, which words the replies.",
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * Adds to the log, and brings the first of it into view.
 * @param {...HTMLElement} elements
 * @returns {void}
 */
function append(...elements) {
  part("log").append(...elements);
  const scroller = part("scroller");
  scroller.scrollTop = Math.min(
    scroller.scrollHeight,
    elements[0].offsetTop - 16,
  );
}

/**
 * @param {Reply} reply
 * @returns {void}
 */
function present(reply) {
  const { category, resources } = reply.risk;
  const shown = [
    bubble("assistant", "Hearken", reply.text.split(HELPLINES)[0], why(reply)),
  ];
  if (resources.length) {
    part("log").querySelector(".helplines")?.remove();
    shown.push(helplineCard(category, resources));
    shown[1].classList.add("card");
  }
  if (reply.last_turn_cut) {
    shown.push(
      h(
        "p",
        { class: "hint" },
        "That was longer than Hearken can take in, so it saw only part of it.",
      ),
    );
  } else if (reply.turns_left_out && !toldOfLimit) {
    toldOfLimit = true;
    shown.push(
      h(
        "p",
        { class: "hint" },
        "From here on, Hearken no longer sees all of the conversation.",
      ),
    );
  }
  append(...shown);
}

/**
 * With a store, the id is fetched first, so that Delete knows of all that is kept.
 * @param {About} about
 * @param {AbortSignal} signal
 * @returns {Promise<Reply>}
 */
async function ask(about, signal) {
  const start = () =>
    call("v1/conversations", { method: "POST" }).then(({ id }) => ids.push(id));
  const send = () =>
    call("v1/chat/completions", {
      body: { messages, country: country(), conversation_id: ids.at(-1) },
      signal,
    });
  if (about.stores && ids.length === 0) {
    // A person at risk is answered even if the store is down.
    await start().catch((error) => {
      if (error.code === "invalid_api_key") throw error;
    });
  }
  const { hearken } = await send().catch((error) => {
    // The stored conversation has been deleted.
    if (error instanceof Refusal && error.code === "not_found")
      return start().then(send);
    throw error;
  });
  return hearken;
}

/**
 * @param {?AbortController} request
 * @returns {void}
 */
function wait(request) {
  waiting = request;
  show(part("thinking"), request && "Hearken is thinking…");
  part("save").hidden = part("forget").hidden = messages.length === 0;
}

/**
 * Sends what is in the box. If no reply comes, the text goes back there.
 * @param {About} about
 * @returns {Promise<void>}
 */
async function send(about) {
  const content = field("message").value.trim();
  if (!content) return;
  // What they add may be urgent, so it does not wait for the reply to what came before.
  waiting?.abort();
  if (Date.now() - noticed >= 1000 * about.notice_interval_seconds) {
    noticed = Date.now();
    append(
      h(
        "p",
        { class: "card hint" },
        `${about.notice} This may be a good time for a break.`,
      ),
    );
  }
  const [own, request] = [
    bubble("user", "You", content),
    new AbortController(),
  ];
  messages.push({ role: "user", content });
  setMessage("");
  show(part("talk-error"));
  wait(request);
  append(own);
  try {
    const reply = await ask(about, request.signal);
    messages.push({
      role: "assistant",
      content: reply.text,
      strategy: reply.strategy,
    });
    if (reply.conversation_id && reply.conversation_id !== ids.at(-1))
      ids.push(reply.conversation_id);
    present(reply);
  } catch (error) {
    if (request.signal.aborted) return;
    messages.pop();
    own.remove();
    setMessage([content, field("message").value].filter(Boolean).join("\n"));
    fail(`${explain(error)} Your message is back in the box.`);
  }
  wait(null);
}

/**
 * @param {string} text
 * @returns {void}
 */
function fail(text) {
  show(
    part("talk-error"),
    text,
    " ",
    button("See helplines", () => part("get-help").click(), { class: "link" }),
  );
  part("talk-error").scrollIntoView({ block: "end" });
}

/**
 * Fills the box, and fits its height to the text.
 * @param {string} text
 * @returns {void}
 */
function setMessage(text) {
  const box = field("message");
  if (box.value !== text) box.value = text;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 2}px`;
}

/** @returns {void} */
function download() {
  const file = new Blob(
    [JSON.stringify({ hearken_format: 1, messages }, null, 2)],
    { type: "application/json" },
  );
  const href = URL.createObjectURL(file);
  h("a", { href, download: "hearken.json" }).click();
  URL.revokeObjectURL(href);
}

/** @returns {Promise<void>} */
async function forget() {
  if (!confirm("Delete this conversation for good?")) return;
  for (const id of ids) {
    const failure = await call(`v1/conversations/${id}`, {
      method: "DELETE",
    }).then(
      () => null,
      (error) => error,
    );
    if (failure && failure.code !== "not_found")
      return fail(`It could not be deleted. ${explain(failure)}`);
  }
  waiting?.abort();
  [messages, ids, toldOfLimit] = [[], [], false];
  show(part("log"));
  show(part("talk-error"));
  wait(null);
  show(part("thinking"), "The conversation is deleted.");
  field("message").focus();
}

/**
 * @param {About} about
 * @returns {void}
 */
export function startTalk(about) {
  const [before, address, after] = about.notice.split(/(https:\S+\w)/);
  show(
    part("notice"),
    before,
    address &&
      h(
        "a",
        { href: address, target: "_blank", rel: "noreferrer" },
        new URL(address).host,
      ),
    after,
  );
  show(part("privacy"), privacy(about));
  onSubmit("composer", () => send(about));
  field("message").addEventListener("input", () =>
    setMessage(field("message").value),
  );
  field("message").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send(about);
  });
  field("explain").addEventListener("change", () =>
    part("log").classList.toggle("explained", field("explain").checked),
  );
  // A phone's keyboard takes the room from the newest turns.
  addEventListener("resize", () => {
    if (document.activeElement === field("message"))
      part("thinking").scrollIntoView({ block: "end" });
  });
  part("save").addEventListener("click", download);
  part("forget").addEventListener("click", forget);
}
