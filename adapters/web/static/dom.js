// Changing the page without disturbing selection, focus or an open menu.

const SETTLE_MS = 700;

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** Make `old` look like `fresh`, keeping every node that can stay. */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  // A button that now does something else must not inherit the focus, or a press half made.
  if (old.nodeName !== fresh.nodeName || old.dataset?.action !== fresh.dataset?.action) {
    old.replaceWith(fresh);
  } else if (old.nodeType !== Node.ELEMENT_NODE) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
  } else {
    for (const name of old.getAttributeNames()) {
      // Styles are set only by script, to place a menu; a fold is opened only by the reader.
      if (!fresh.hasAttribute(name) && !["style", "open"].includes(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    morphChildren(old, fresh);
  }
}

export function morphChildren(parent, fresh) {
  const olds = [...parent.childNodes];
  const news = [...fresh.childNodes];
  news.forEach((node, n) => (olds[n] ? morph(olds[n], node) : parent.append(node)));
  for (const node of olds.slice(news.length)) node.remove();
}

/** Ignore the pointer for a moment: a click meant for what stood there must not answer a request. */
export function settle(part) {
  part.classList.add("settling");
  clearTimeout(part.settled);
  part.settled = setTimeout(() => part.classList.remove("settling"), SETTLE_MS);
}

/** Show an error in a `.problem` line, or hide the line. */
export function setProblem(line, text = "") {
  line.textContent = text;
  line.hidden = !text;
}
