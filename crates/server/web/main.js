// Starts the three views, and shows the one that the address names.

import { call } from "./api.js";
import { startAssist } from "./assist.js";
import { part, show } from "./dom.js";
import { helplineCard, setCountries } from "./helplines.js";
import { startReview } from "./review.js";
import { startTalk } from "./talk.js";

const VIEWS = ["talk", "assist", "review"];

/** @returns {string} The view that is now shown. */
function route() {
  const view = VIEWS.find((name) => location.hash === `#/${name}`) ?? VIEWS[0];
  document.querySelectorAll("nav a").forEach((link, place) => {
    const isShown = VIEWS[place] === view;
    part(VIEWS[place]).hidden = !isShown;
    link.ariaCurrent = isShown ? "page" : null;
    if (isShown) document.title = `${link.textContent} · Hearken`;
  });
  return view;
}

route();
addEventListener("hashchange", () => part(`${route()}-title`).focus());
part("get-help").addEventListener("click", () => {
  show(part("help-card"), helplineCard(null));
  /** @type {HTMLDialogElement} */ (part("help-dialog")).showModal();
});

/** @type {?import("./api.js").About} */
const about = await call("v1/about").catch(() => null);
if (about) {
  setCountries(about.countries);
  startTalk(about);
  startAssist();
  startReview(about);
} else {
  show(
    part("offline"),
    "Hearken could not be reached. Reload the page to try again.",
  );
}
