// Text reaches the document only as text nodes, so no name can become markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(label, act) {
  return Object.assign(element("button", "", label), { onclick: act });
}

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const grouped = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

// Unlike scrollIntoView, this leaves the page and any notebook around it where they are.
function reveal(pane, top, height) {
  if (top + height > pane.scrollTop + pane.clientHeight) pane.scrollTop = top + height - pane.clientHeight;
  if (top < pane.scrollTop) pane.scrollTop = top;
}
