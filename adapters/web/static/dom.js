// Changing the page without disturbing selection, focus or an open menu.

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
  const differs = (name) => old.dataset?.[name] !== fresh.dataset?.[name];
  if (old.nodeName !== fresh.nodeName || differs("action") || differs("src")) {
    old.replaceWith(fresh);
  } else if (old.nodeType !== Node.ELEMENT_NODE) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
  } else {
    for (const name of old.getAttributeNames()) {
      // A script places a menu and fetches an image; a fold is opened only by the reader.
      if (!fresh.hasAttribute(name) && !["style", "src", "open"].includes(name))
        old.removeAttribute(name);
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
  for (const [n, node] of news.entries()) {
    if (olds[n]) morph(olds[n], node);
    else parent.append(node);
  }
  for (const node of olds.slice(news.length)) node.remove();
}

/** Show an error in a `.problem` line, or hide the line. */
export function setProblem(line, text = "") {
  line.textContent = text;
  line.hidden = !text;
}
