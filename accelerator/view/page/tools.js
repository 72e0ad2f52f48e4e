// Helpers for every part of the page. Names from users reach it only as text nodes or canvas text.

/**
 * @typedef {[number, number]} Place
 * @typedef {Record<string, any>} Stage The JSON of `stage.rs`.
 * @typedef {Record<string, any>} Frame The JSON of `frame.rs`.
 * @typedef {Record<string, any>} Row The rules' result for one sector, from `rule_trace.rs`.
 */

const TAU = 2 * Math.PI;
const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** The style sheet's colours, by their names. */
const COLOUR = Object.fromEntries(
  "line solid dark glass low drop ink faint robot scan sonars tof guard goal rollout other alarm".split(" ").map(
    (name) => [name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim()],
  ),
);

/** A new element, with these properties, style and children. Strings become text. */
function make(tag, { style, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.style, style);
  element.append(...children);
  return element;
}

/**
 * Skips an unchanged text: replacing it would lose a click, or be read aloud again.
 * @param {HTMLElement} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * A user's name as nodes, with a chance to wrap after each underscore.
 * @param {string} name
 * @returns {(string | HTMLElement)[]}
 */
const wrappable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, make("wbr")]);

/**
 * @param {{name: string, unit: string}} variable
 * @returns {string}
 */
const nameAndUnit = ({ name, unit }) => (unit ? `${name}, ${unit}` : name);

/** `value` with a true minus sign and a unit, or a dash if there is none. */
function figure(value, decimals = 2, unit = "") {
  if (value == null) return "–";
  const digits = Math.abs(value).toFixed(decimals);
  return `${value < 0 && Number(digits) > 0 ? "−" : ""}${digits}${unit}`;
}

/** Clears a canvas at the screen's resolution, and returns its pen and its size in CSS pixels. */
function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", lineJoin: "round", lineCap: "round" });
  return { pen, width, height };
}

/** Fills or strokes the path that `trace` makes. */
function paint(pen, { fill, stroke, width = 1, alpha = 1 }, trace) {
  pen.beginPath();
  trace();
  Object.assign(pen, { globalAlpha: alpha, lineWidth: width });
  if (fill) Object.assign(pen, { fillStyle: fill }).fill();
  if (stroke) Object.assign(pen, { strokeStyle: stroke }).stroke();
  pen.globalAlpha = 1;
}

function traceLine(pen, points) {
  points.forEach(([x, y], index) => (index ? pen.lineTo(x, y) : pen.moveTo(x, y)));
}

function traceDisc(pen, x, y, radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, TAU);
}

/** Transforms a point out of the frame of a pose, and into it. */
function toOuter([x, y, yaw], [ahead, left]) {
  return [x + ahead * Math.cos(yaw) - left * Math.sin(yaw), y + ahead * Math.sin(yaw) + left * Math.cos(yaw)];
}

function toInner([x, y, yaw], place) {
  return toOuter([0, 0, -yaw], [place[0] - x, place[1] - y]);
}

/** The places of one of a frame's flat lists, which are in centimetres from its robot. */
function places({ pose: [x, y] }, flat) {
  return Array.from({ length: flat.length / 2 }, (_, at) => [x + flat[2 * at] / 100, y + flat[2 * at + 1] / 100]);
}
