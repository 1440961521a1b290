// A log follows its end, until the reader scrolls back in it. Then it stays as it is.
const isScrolledBack = (log) => log.scrollHeight - log.scrollTop - log.clientHeight > 24;
const logsIn = (root) => [...root.querySelectorAll("[data-stick-to-end]")];

function hold(log) {
  return log.parentElement.toggleAttribute("data-keep", isScrolledBack(log));
}

// Marks the logs that are being read, and returns their containers.
export function holdLogs(root) {
  return logsIn(root).filter(hold).map((log) => log.parentElement);
}

export function followLogs(root) {
  for (const log of logsIn(root)) {
    if (!log.parentElement.hasAttribute("data-keep")) log.scrollTop = log.scrollHeight;
  }
}

// The reader has asked for another view, so a log that could hold the page at this one must let go.
export function releaseLogs(root) {
  for (const log of root.querySelectorAll("[data-pin] > [data-stick-to-end]")) log.scrollTop = log.scrollHeight;
}

document.addEventListener("scroll", ({ target }) => target.matches?.("[data-stick-to-end]") && hold(target), true);
