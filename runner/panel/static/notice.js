// The one message at the foot of the page.
const notice = document.getElementById("notice");

export const UNREACHABLE = "The panel does not answer, so this page is not live. Is `runner serve` running?";
const SIGNED_OUT =
  "The panel was restarted, so this page is not live. Open the new address that `runner serve` printed, in any tab, and this page will continue.";

export function tell(text, isGoodNews = false) {
  notice.textContent = text;
  notice.hidden = !text;
  notice.classList.toggle("calm", isGoodNews);
}

export const isTelling = () => !notice.hidden;

export function tellConnected() {
  if ([UNREACHABLE, SIGNED_OUT].includes(notice.textContent)) tell("");
}

// Why the server refused: a JSON route, a page and the guard each say so in their own format.
export function refusal(response, text) {
  if (response.status === 401) return SIGNED_OUT;
  const type = response.headers.get("Content-Type") ?? "";
  if (type.includes("json")) return JSON.parse(text).error;
  if (type.includes("html")) return new DOMParser().parseFromString(text, "text/html").getElementById("why").textContent;
  return text;
}

notice.addEventListener("click", () => tell(""));
