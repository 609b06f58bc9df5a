"use strict";
// One way to show a hit, for report.html and the judging page. Every text goes in as a text node, so none can become markup.
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const isEmbedded = (url) => /^data:image\//i.test(url ?? "");
const isRemote = (url) => /^https?:\/\//i.test(url ?? "");

// A remote picture is a request to someone's server, so it needs `loadRemote`.
function hitView({ id, title, fields = {}, image }, { loadRemote = false, titleTag = "div" } = {}) {
  const usersText = (...parts) => Object.assign(element(...parts), { dir: "auto" });
  const text = element("div", "hit-text", usersText(titleTag, "hit-title", title || id));
  if (title) text.append(element("div", "hit-id", id));
  const pairs = Object.entries(fields).map(([name, value]) => element("div", "", element("dt", "", name), " ", usersText("dd", "", value)));
  if (pairs.length) text.append(element("dl", "", ...pairs));
  const hit = element("div", "hit", text);
  if (isEmbedded(image) || (loadRemote && isRemote(image))) {
    const picture = Object.assign(new Image(), { alt: "The document's picture", referrerPolicy: "no-referrer", src: image });
    picture.addEventListener("error", () => picture.replaceWith("The picture did not load."));
    hit.prepend(element("div", "hit-picture", picture));
  }
  return hit;
}
