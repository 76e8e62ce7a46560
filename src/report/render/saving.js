"use strict";
// Links that save what the page holds, for whatever has no file beside it.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const MEDIA_TYPES = { svg: "image/svg+xml", csv: "text/csv", tex: "application/x-tex" };

/** Makes `link` save `text` under the name in its `download`. */
function offer(link, text) {
  const type = MEDIA_TYPES[link.download.split(".").pop()];
  link.href = URL.createObjectURL(new Blob([text], { type }));
}

const svgText = (svg) => new XMLSerializer().serializeToString(svg);
