// The server renders every page whole. This keeps the page live, and posts its forms.
import { morph } from "./morph.js";

const page = document.getElementById("page");
const notice = document.getElementById("notice");
const UNREACHABLE = "The panel does not answer, so this page is no longer live. Is `runner serve` running?";
let timer;
let latest = 0;

function tell(text) {
  notice.textContent = text;
  notice.hidden = !text;
}

function settle() {
  // This also takes the token out of the address bar.
  const { address, every } = page.dataset;
  if (address && address !== location.pathname + location.search) history.replaceState(null, "", address);
  clearTimeout(timer);
  if (Number(every)) timer = setTimeout(() => (document.hidden ? settle() : refresh()), Number(every));
}

async function refresh(address = location.href) {
  const own = ++latest;
  clearTimeout(timer);
  try {
    const response = await fetch(address);
    const text = await response.text();
    if (own !== latest) return; // a later request has overtaken this one
    const fresh = new DOMParser().parseFromString(text, "text/html");
    if (!fresh.getElementById("page")) return tell(text);
    if (notice.textContent === UNREACHABLE) tell("");
    document.title = fresh.title;
    show(fresh.getElementById("page"));
  } catch {
    if (own !== latest) return;
    tell(UNREACHABLE);
  }
  settle();
}

function show(fresh) {
  const toEnd = (box) => (box.scrollTop = box.scrollHeight);
  const log = page.querySelector("[data-stick-to-end]");
  const scrolledBack = log && log.scrollHeight - log.scrollTop - log.clientHeight > 24;
  const dossier = page.querySelector(".dossier");
  const exchanges = () => dossier?.querySelector("[data-exchanges]").dataset.exchanges;
  const before = exchanges();

  morph(page, fresh);

  const newLog = page.querySelector("[data-stick-to-end]");
  if (newLog && (newLog !== log || !scrolledBack)) toEnd(newLog);
  if (exchanges() !== before) toEnd(dossier.querySelector("[data-exchanges]"));
  const opened = page.querySelector(".dossier");
  if (opened !== dossier) (opened ?? document.getElementById(dossier.dataset.opener))?.focus({ preventScroll: true });
}

// A field named `quotas.war` becomes {quotas: {war: …}}. Empty fields are left out.
function fieldsOf(form, submitter) {
  const fields = {};
  for (const [name, value] of new FormData(form, submitter)) {
    const [key, inner] = name.split(".");
    if (value !== "") fields[key] = inner ? { ...fields[key], [inner]: value } : value;
  }
  return fields;
}

async function post(form, submitter) {
  const { post: address, confirm: question } = form.dataset;
  const body = JSON.stringify(fieldsOf(form, submitter));
  if (form.ariaBusy || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  tell("");
  try {
    const response = await fetch(address, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const answer = await response.json();
    if (!response.ok) return tell(answer.error);
    form.reset();
    await refresh("follow" in form.dataset ? `/run?${new URLSearchParams({ id: answer.id })}` : undefined);
  } catch {
    tell(UNREACHABLE);
  } finally {
    form.ariaBusy = null;
  }
}

async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(button.previousElementSibling); // the browser refused; Ctrl-C will do
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  post(event.target, event.submitter);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    history.replaceState(null, "", link.href);
    refresh();
  }
  if (event.target.matches("[data-copy]")) copy(event.target);
  if (event.target === notice) tell("");
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  if (notice.hidden) page.querySelector("[data-close]")?.click();
  else tell("");
});

page.querySelector("[data-stick-to-end]")?.scrollTo(0, Number.MAX_SAFE_INTEGER);
settle();
