// Builds elements. Strings only ever become text nodes, so nothing from a run is read as HTML.

const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const byId = (id) => document.getElementById(id);

/** Spells out control characters: a direction override could make an answer read as another. */
function printable(text) {
  const spelt = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replaceAll("\r\n", "\n").replace(CONTROLS, spelt);
}

function element(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/** Children may be nested in arrays, and those that are null, undefined or false are left out. */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === "") parent.append(typeof child === "string" ? printable(child) : child);
  }
  return parent;
}

const counted = (size, noun) => `${size.toLocaleString("en")} ${noun}${size === 1 ? "" : "s"}`;
const swatch = (arm) => element("i", { className: `swatch ${arm.colour}` });
const outcomeMark = (outcome) => element("i", { className: `mark ${outcome}` });
const notify = (text) => byId("notices").append(element("li", {}, text));
