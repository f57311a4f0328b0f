// The page's behaviour. The open cascade is named in the address, so a link to it can be shared.

import { call, cascadePath, get } from "./api.js";
import { byId, fill, html } from "./dom.js";
import { evidence, queueItem, verdict } from "./views.js";

const SECONDS_BETWEEN_LOOKS = 3;

let model = null;
let listed = [];
let shown = null; // the live cascade that the detail shows, and that a review would go to
let turn = 0; // so that a slow answer never replaces a later one

const wanted = () => new URLSearchParams(location.hash.slice(1)).get("cascade");

async function showQueue() {
  const view = byId("view").value;
  const cascades = await get(view);
  if (view !== byId("view").value) return;
  const focused = document.activeElement.closest("#queue a")?.hash;
  listed = cascades;
  fill(byId("queue"), cascades.map((one) => html("li", { "aria-current": one.id === wanted() }, queueItem(one))));
  byId("empty").hidden = cascades.length > 0;
  [...byId("queue").querySelectorAll("a")].find((link) => link.hash === focused)?.focus({ preventScroll: true });
}

async function showWanted() {
  const [id, mine] = [wanted(), ++turn];
  if (id === null) return location.hash === "#pasted" && byId("verdict").querySelector("blockquote") ? null : show(null);
  if (id !== shown?.id) show(null, "Loading…");
  const state = (one) => JSON.stringify([one.reposts_seen, one.version, one.matched_claim, one.review]);
  // An explanation reads the whole cascade, so it is fetched again only after a change.
  if (shown && state(await get(cascadePath(id))) === state(shown)) return;
  const cascade = await get(`${cascadePath(id)}?explain=true`);
  if (mine === turn) show(cascade);
}

function show(cascade, instead = "Choose a cascade, or check a post.") {
  if (cascade?.id !== shown?.id) byId("note").value = cascade?.review?.note ?? "";
  shown = cascade?.trace ? cascade : null;
  document.body.classList.toggle("open", Boolean(cascade) || wanted() !== null);
  fill(byId("verdict"), cascade ? verdict(cascade) : html("p", { class: "quiet" }, instead));
  fill(byId("evidence"), cascade && evidence(cascade, model));
  byId("review").hidden = !shown;
  [...byId("queue").children].forEach((item, at) => item.setAttribute("aria-current", listed[at].id === wanted()));
}

async function showModel() {
  const before = model?.classes.join();
  [model] = await get("v1/models");
  fill(byId("model"), `${model.model}, version ${model.version}`);
  if (model.classes.join() !== before) {
    const blank = html("option", { value: "" }, "Which kind?");
    fill(byId("label"), blank, model.classes.slice(1).map((name) => html("option", {}, name)));
    byId("label").hidden = model.classes.length < 3;
  }
  if (model.problem) throw new Error(model.problem);
}

async function check() {
  const text = byId("text").value;
  const prediction = await (await call("POST", "v1/predict?explain=true", { text })).json();
  turn++;
  history.pushState(null, "", "#pasted");
  show({ ...prediction, text });
}

async function review({ submitter: { name } }) {
  const { id } = shown;
  const label = (name === "confirm" && byId("label").value) || null;
  await call("PUT", `${cascadePath(id)}/review`, { verdict: name, label, note: byId("note").value || null });
  byId("label").value = "";
  await showQueue();
  const next = listed.find((one) => !one.review);
  if (next) location.hash = `cascade=${encodeURIComponent(next.id)}`;
  else await showWanted();
}

async function exportReviews() {
  const file = await (await call("GET", "v1/reviews")).blob();
  if (!file.size) throw new Error("No cascade has been confirmed or dismissed yet.");
  html("a", { href: URL.createObjectURL(file), download: "reviews.jsonl" }).click();
}

// An error stays on the page until the same action succeeds, or the user does something else.
let troubled = null;
function guarded(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    try {
      await action(event);
      if (event || troubled === action) byId("trouble").hidden = true;
    } catch (error) {
      troubled = action;
      fill(byId("trouble"), error.message);
      byId("trouble").hidden = false;
    }
  };
}

async function keepLooking() {
  await guarded(showModel)();
  // The queue stays still under the pointer, or a click could land on another cascade.
  if (!listed.length || !matchMedia("(hover)").matches || !byId("queue").matches(":hover")) await guarded(showQueue)();
  await guarded(showWanted)();
  setTimeout(keepLooking, SECONDS_BETWEEN_LOOKS * 1000);
}

byId("paste").onsubmit = guarded(check);
byId("review").onsubmit = guarded(review);
byId("export").onclick = guarded(exportReviews);
byId("view").onchange = guarded(showQueue);
window.onhashchange = guarded(showWanted);
keepLooking();
