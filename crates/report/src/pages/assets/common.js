// What the tables, the figures and the viewer share.
"use strict";

function element(tag, properties = {}, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

const getLocusLink = (id) => "locus.html#" + encodeURIComponent(id);

function saveFile(blob, name) {
  const download = name.replace(/[^\p{L}\p{N}._-]/gu, "_");
  element("a", { href: URL.createObjectURL(blob), download }).click();
}

// A position or a range, such as `chr22:39,259,000` or `22:1000-2000`; null for any other text.
function parseRegion(text) {
  const match = /^(?:chr)?(\w+):(\d+)(?:-(\d+))?$/i.exec(text.replaceAll(",", "").trim());
  return match && { chrom: match[1].toUpperCase(), start: Number(match[2]), end: Number(match[3] ?? match[2]) };
}
