// What the person does: posting forms, filtering, following links in place, and copying commands.
import { go, page, refresh, start, stay } from "./live.js";
import { dismissNotice, isTelling, refusal, tell } from "./notice.js";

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
  const { post: address, done } = form.dataset;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  const action = submitter?.innerText.trim() ?? "The action";
  const body = JSON.stringify(fieldsOf(form, submitter));
  if (form.ariaBusy || form.ariaDisabled || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  tell("");
  if (form.closest("main")) stay();
  try {
    const response = await fetch(address, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const text = await response.text();
    if (!response.ok) return tell(refusal(response, text));
    form.reset();
    if (done) tell(done, true);
    await ("follow" in form.dataset ? go(`/run?${new URLSearchParams({ id: JSON.parse(text).id })}`) : refresh());
  } catch {
    tell(`“${action}” got no answer from the panel, so it may not have been done. Check the page, and try again.`);
  } finally {
    form.ariaBusy = null;
  }
}

function filter(form) {
  const query = new URLSearchParams(fieldsOf(form)).toString();
  history.replaceState(null, "", query ? `?${query}` : location.pathname);
  refresh();
}

async function followInPlace(link) {
  await go(link.href);
  document.getElementById(link.dataset.shows)?.scrollIntoView({ block: "nearest" });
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
  if (event.target.dataset.post) post(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches("[data-filter]")) filter(target.form);
  else stay();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    followInPlace(link);
  }
  if (event.target.matches("[data-copy]")) copy(event.target);
});

// The drawer covers the page, so Tab goes round inside it.
function keepFocusIn(drawer, event) {
  const stops = [...drawer.querySelectorAll('a[href], button:enabled, input:enabled, [tabindex="0"]')];
  const at = stops.indexOf(document.activeElement);
  const [from, to] = event.shiftKey ? [0, stops.length - 1] : [stops.length - 1, 0];
  if (at !== from && at !== -1) return;
  event.preventDefault();
  stops[to].focus();
}

document.addEventListener("keydown", (event) => {
  const drawer = page.querySelector(".drawer");
  if (event.key === "Tab" && drawer) keepFocusIn(drawer, event);
  if (event.key !== "Escape") return;
  if (isTelling()) dismissNotice();
  else page.querySelector("[data-close]")?.click();
});

// A file's heading sticks to the top of the screen, so the file can be folded from far below its start.
document.addEventListener(
  "toggle",
  ({ target }) => target.matches(".file:not([open])") && target.scrollIntoView({ block: "nearest" }),
  true,
);

start();
