// Makes `live` equal to `fresh` while keeping the nodes that stay, and with them the focus,
// the selection, scroll positions and whatever has been typed. An element with `data-keep` is left as it is.
export function morph(live, fresh) {
  if (live.nodeType !== Node.ELEMENT_NODE) {
    if (live.nodeValue !== fresh.nodeValue) live.nodeValue = fresh.nodeValue;
  } else if (!live.hasAttribute("data-keep") && !live.isEqualNode(fresh)) {
    copyAttributes(live, fresh);
    copyChildren(live, fresh);
  }
}

// These say what is happening in the browser, which the server does not know.
const KEPT = new Set(["open", "aria-busy", "aria-disabled"]);

function copyAttributes(live, fresh) {
  for (const name of live.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !KEPT.has(name)) live.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (live.getAttribute(name) !== value) live.setAttribute(name, value);
  }
}

// A node that stays is never moved, since that would take the focus from it. An element with an id
// is known by that; any other node can only become the one that is now in its place.
function copyChildren(live, fresh) {
  const idOf = (node) => node.getAttribute?.("id");
  const wanted = new Set([...fresh.children].map(idOf));
  for (const child of [...live.children]) if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  const known = new Map([...live.children].filter(idOf).map((child) => [idOf(child), child]));

  let next = live.firstChild;
  const dropUntil = (node) => {
    while (next !== node) {
      const dropped = next;
      next = next.nextSibling;
      known.delete(idOf(dropped));
      dropped.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const alike = next?.nodeName === child.nodeName && !idOf(next) ? next : null;
    const kept = idOf(child) ? known.get(idOf(child)) : alike;
    if (kept) {
      dropUntil(kept);
      known.delete(idOf(kept));
      next = kept.nextSibling;
      morph(kept, child);
    } else {
      live.insertBefore(child, next);
    }
  }
  dropUntil(null);
}
