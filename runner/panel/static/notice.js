// The notice at the foot of the page: how the person's last action went, and whether the page is live.
const notice = document.getElementById("notice");

export const UNREACHABLE = "The panel does not answer, so this page is not live. Is `runner serve` running?";
const SIGNED_OUT =
  "The panel was restarted, so this page is not live. Open the new address that `runner serve` printed, in any tab, and this page will continue.";
let outcome = "";
let connection = "";

function show() {
  const text = [...new Set([outcome, connection])].filter(Boolean).join("\n");
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
}

// This stays until the person dismisses it or acts again.
export function tell(text, isGoodNews = false) {
  outcome = text;
  notice.classList.toggle("calm", isGoodNews);
  show();
}

export function tellConnection(problem) {
  connection = problem;
  document.body.classList.toggle("offline", Boolean(problem));
  show();
}

export const isTelling = () => !notice.hidden;

export function dismissNotice() {
  outcome = connection = "";
  show();
}

// Why the server refused: a JSON route, a page and the guard each say so in their own format.
export function refusal(response, text) {
  if (response.status === 401) return SIGNED_OUT;
  const type = response.headers.get("Content-Type") ?? "";
  if (type.includes("json")) return JSON.parse(text).error;
  if (type.includes("html")) return new DOMParser().parseFromString(text, "text/html").getElementById("why").textContent;
  return text;
}

notice.addEventListener("click", dismissNotice);
