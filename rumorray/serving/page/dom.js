// Building elements. Strings only ever become text nodes, so a post cannot become markup.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Never 0% or 100%: no model is that sure.
export function percent(share) {
  return share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`;
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    // The page's security policy forbids the style attribute, but not this.
    if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}
