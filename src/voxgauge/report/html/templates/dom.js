// Small helpers for building the page's elements and for formatting numbers.

const byId = (id) => document.getElementById(id);
const every = (selector) => [...document.querySelectorAll(selector)];

// Returns a new element. Children may be in nested lists, and those that are false or empty are
// left out. Users' text enters the page only here, as text nodes, so it can never become markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(2)) {
    if (child) node.append(child);
  }
  return node;
}

function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const link = (address, className, text) => withAttributes(element("a", className, text), { href: address });

// Returns a paragraph that runs in the direction of its own script.
const paragraph = (className, ...children) => withAttributes(element("p", className, ...children), { dir: "auto" });

const withSpaces = (name) => name.replaceAll("_", " ");
const formatCount = (number) => number.toLocaleString("en");

// Returns a time as "4.2 s" or, from a minute on, as "1:05".
function formatTime(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

// Returns a metric's value with its unit. A percentage has one decimal.
function formatValue({ unit, decimals }, value) {
  if (unit === "%") return `${(100 * value).toFixed(1)}%`;
  return `${value.toFixed(decimals)} ${unit}`.trim();
}
