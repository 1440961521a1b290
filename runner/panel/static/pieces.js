// Long lists and diffs come in pieces. A link with `data-load` is replaced by the piece that it leads to,
// when it is clicked or, for `data-load="visible"`, when it comes near the screen.
import { followLogs } from "./logs.js";
import { refusal, UNREACHABLE } from "./notice.js";

const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && load(entry.target)),
  { rootMargin: "600px" },
);

export function watchPieces(root) {
  for (const link of root.querySelectorAll('[data-load="visible"]')) nearScreen.observe(link);
}

async function load(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  link.dataset.load = "click"; // after a failure, only a click tries again
  nearScreen.unobserve(link);
  let problem = UNREACHABLE;
  try {
    const response = await fetch(link.href);
    const text = await response.text();
    if (response.ok) return insert(link, text);
    problem = refusal(response, text);
  } catch {}
  link.textContent = `This cannot be shown: ${problem}`;
  link.ariaBusy = null;
}

function insert(link, html) {
  const piece = [...new DOMParser().parseFromString(html, "text/html").body.children];
  link.replaceWith(...piece);
  for (const element of piece) {
    watchPieces(element);
    followLogs(element);
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-load]");
  if (!link) return;
  event.preventDefault();
  load(link);
});
