// The server renders every page whole. This fetches it again and again, and shows what has changed.
import { followLogs, holdLogs, releaseLogs } from "./logs.js";
import { morph } from "./morph.js";
import { refusal, tellConnection, UNREACHABLE } from "./notice.js";
import { watchPieces } from "./pieces.js";

export const page = document.getElementById("page");
const NEW_BUTTON_DELAY = 1000;
let timer;
let latest = 0;

const here = () => location.pathname + location.search;

export async function refresh() {
  const own = ++latest;
  clearTimeout(timer);
  const address = new URL(location);
  if (page.dataset.follows && address.pathname === "/") address.searchParams.set("shown", runOf(page));
  const response = await fetch(address).catch(() => null);
  const text = await response?.text().catch(() => null);
  if (own !== latest) return; // a later request has overtaken this one
  const fresh = new DOMParser().parseFromString(text ?? "", "text/html");
  if (fresh.getElementById("page")) {
    tellConnection("");
    show(fresh);
  } else {
    tellConnection(text ? refusal(response, text) : UNREACHABLE);
  }
  refreshLater();
}

// Back returns to the present view.
export function go(address) {
  history.pushState(null, "", address);
  return arrive();
}

// Keeps the run that the page shows, where it would otherwise move on to a newer one.
export function stay() {
  if (page.dataset.follows && here() === "/") history.pushState(null, "", page.dataset.address);
}

function arrive() {
  releaseLogs(page);
  return refresh();
}

function refreshLater() {
  clearTimeout(timer);
  timer = setTimeout(() => (document.hidden ? refreshLater() : refresh()), Number(page.dataset.every));
}

function show(fresh) {
  // The run may have moved on to its next step while the reader is still in this one's log.
  const pin = holdLogs(page).find((log) => log.dataset.pin && !fresh.getElementById(log.id))?.dataset.pin;
  if (pin && pin !== here()) {
    history.replaceState(null, "", pin);
    refresh();
    return;
  }
  const before = view();
  document.title = fresh.title;
  // Nothing that was typed for one run may go to another.
  if (runOf(fresh.getElementById("page")) !== runOf(page)) page.querySelector("main").replaceChildren();
  morph(page, fresh.getElementById("page"));
  delayNewButtons(before.actions);
  adjust(before);
}

const runOf = ({ dataset }) => new URL(dataset.address || "/", location).searchParams.get("id");
const actionOf = (form) => form.dataset.post;

function view() {
  return {
    actions: new Set([...page.querySelectorAll("main form[data-post]")].map(actionOf)),
    drawer: page.querySelector(".drawer"),
    exchanges: page.querySelector("[data-exchanges]")?.dataset.exchanges,
    current: page.querySelector("[data-show-current] [aria-current]"),
  };
}

// A click that was meant for the button that has just gone must not press the one that took its place.
function delayNewButtons(earlier) {
  for (const form of page.querySelectorAll("main form[data-post]")) {
    if (earlier.has(actionOf(form))) continue;
    form.ariaDisabled = "true";
    setTimeout(() => (form.ariaDisabled = null), NEW_BUTTON_DELAY);
  }
}

function adjust(before) {
  const { drawer, exchanges, current } = view();
  const { address, follows } = page.dataset;
  if (address && !follows && address !== here()) history.replaceState(null, "", address + location.hash);
  followLogs(page);
  watchPieces(page);
  if (current && current !== before.current) showInList(current);
  if (drawer && drawer !== before.drawer) {
    drawer.focus({ preventScroll: true });
    drawer.querySelector(".failed")?.scrollIntoView({ block: "nearest" });
  } else if (drawer && exchanges !== before.exchanges) {
    drawer.querySelector("[data-exchanges]").lastElementChild.scrollIntoView({ block: "nearest" });
  } else if (!drawer && before.drawer) {
    document.getElementById(before.drawer.dataset.opener)?.focus({ preventScroll: true });
  }
}

// Scrolls the list alone. `scrollIntoView` would move the whole page as well.
function showInList(item) {
  const list = item.closest("[data-show-current]");
  const top = item.offsetTop - list.scrollTop;
  if (top < 0 || top + item.offsetHeight > list.clientHeight) list.scrollTop = item.offsetTop - list.clientHeight / 2;
}

export function start() {
  const address = new URL(location);
  if (address.searchParams.has("token")) {
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
  addEventListener("popstate", arrive);
  adjust({});
  refreshLater();
}
