// @ts-check
"use strict";

// Each option of #flame-cell holds a graph. Its data-frames lists the frames, each before its callees and with
// spaces between, as "name,depth,total,self,change,growth". A missing number is 0. The name counts into the
// list in data-names, change is what colours the frame, and growth is that of its total.

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} depth
 * @property {number} total
 * @property {number} self
 * @property {number} change
 * @property {number} before  the baseline's total
 * @property {Frame | undefined} caller
 * @property {Frame[]} callees
 */

/** @param {string} name */
const part = (name) => /** @type {HTMLElement} */ (document.getElementById(`flame-${name}`));
const cellChoice = /** @type {HTMLSelectElement} */ (part("cell"));
const viewChoice = /** @type {HTMLSelectElement} */ (part("view"));
const search = /** @type {HTMLInputElement} */ (part("search"));
const reset = /** @type {HTMLButtonElement} */ (part("reset"));
const graph = part("graph");
const names = (cellChoice.dataset.names ?? "").split(";");

/** @type {Frame[]} */
let allFrames = [];
/** @type {Frame} */
let zoomed;
/** @type {Map<Frame, HTMLButtonElement>} Those that are drawn, each row's from left to right. */
const buttons = new Map();

const facts = () => cellChoice.selectedOptions[0].dataset;
/** @param {Frame} frame */
const widthOf = (frame) => (viewChoice.value === "before" ? frame.before : frame.total);
/** @param {number} value */
const figure = (value) =>
  value.toLocaleString("en-US", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
/** @param {number} value */
const signed = (value) => (value > 0 ? "+" : "") + figure(value);
/** @param {number} cost */
const share = (cost) => `${((100 * cost) / (widthOf(allFrames[0]) || 1)).toFixed(1)}%`;
/** @param {Frame} frame */
const matches = (frame) =>
  search.value !== "" && frame.depth > 0 && frame.name.toLowerCase().includes(search.value.toLowerCase());

/**
 * A profile counts stacks under 0.05% of its cost with their callers, and may have done so on one side only.
 * @param {Frame} frame
 */
const isRounding = (frame) => facts().change === "stack" && Math.abs(frame.change) < allFrames[0].total / 2000;

function load() {
  /** @type {Frame[]} */
  const path = [];
  allFrames = (facts().frames ?? "").split(" ").map((text) => {
    const [name, depth = 0, total = 0, self = 0, change = 0, growth = 0] = text.split(",").map(Number);
    const caller = path[depth - 1];
    path[depth] = { name: names[name], depth, total, self, change, before: total - growth, caller, callees: [] };
    caller?.callees.push(path[depth]);
    return path[depth];
  });
  viewChoice.options[1].disabled = !facts().change;
  viewChoice.options[2].disabled = facts().change !== "stack";
  viewChoice.value = facts().change && "moved" in facts() ? "change" : "cost";
  const dropped = Number(facts().dropped);
  part("dropped").textContent = dropped
    ? `The ${figure(dropped)} narrowest frames are left out, of searches too; their callers include their cost.`
    : "";
  zoom(allFrames[0]);
}

/** @param {Frame} frame */
function costsOf(frame) {
  let text = `${figure(frame.total)} ${facts().unit}, ${figure(frame.self)} of them its own`;
  if (viewChoice.value !== "before") text += `; ${share(frame.total)} of all`;
  if (facts().change === "stack") {
    text += `. Baseline ${figure(frame.before)}; its own cost changed by ${signed(frame.change)}`;
  } else if (facts().change === "function" && frame.depth > 0) {
    text += `. Over all stacks, this function changed by ${signed(frame.change)}`;
  }
  return `${text}.`;
}

/** @param {Frame} frame */
function describe(frame) {
  const name = document.createElement("code");
  name.textContent = frame.name;
  part("detail").replaceChildren(name, costsOf(frame));
}

/**
 * @param {Frame} frame
 * @param {number} fullChange  what gets the strongest colour
 */
function buttonFor(frame, fullChange) {
  const button = document.createElement("button");
  let label = frame.name;
  if (viewChoice.value === "cost") {
    const place = label.endsWith("[bpf]") ? "bpf" : label.endsWith("]") ? "elsewhere" : "kernel";
    button.className = frame.depth > 0 ? place : "same";
  } else if (Math.abs(frame.change) < fullChange / 200 || isRounding(frame)) {
    button.className = "same";
  } else {
    button.className = frame.change > 0 ? "grew" : "fell";
    button.style.setProperty("--strength", `${15 + 85 * Math.sqrt(Math.abs(frame.change) / fullChange)}%`);
    label = `${frame.change > 0 ? "\u25b2" : "\u25bc"} ${label} ${signed(frame.change)}`;
  }
  button.classList.toggle("match", matches(frame));
  button.classList.toggle("caller", frame.depth < zoomed.depth);
  button.setAttribute("aria-label", `${frame.name}: ${costsOf(frame)}`);
  button.textContent = label;
  button.tabIndex = frame === zoomed ? 0 : -1;
  button.style.setProperty("--depth", String(frame.depth));
  button.onpointerenter = button.onfocus = () => describe(frame);
  button.onkeydown = (event) => move(frame, event);
  button.onclick = () => {
    zoom(frame);
    buttons.get(frame)?.focus();
  };
  return button;
}

function draw() {
  // Where nothing changed by 1% of the whole, nothing should look alarming.
  const fullChange = allFrames.reduce((most, frame) => Math.max(most, Math.abs(frame.change)), allFrames[0].total / 100);
  const pixels = graph.clientWidth;
  let rows = 0;
  buttons.clear();
  /** @type {(frame: Frame, left: number, width: number) => void} */
  const place = (frame, left, width) => {
    const button = buttonFor(frame, fullChange);
    button.style.left = `${100 * left}%`;
    button.style.width = `${100 * width}%`;
    // A sliver of a name is only noise.
    if (width * pixels < 28) button.textContent = "";
    buttons.set(frame, button);
    rows = Math.max(rows, frame.depth + 1);
  };
  for (let caller = zoomed.caller; caller; caller = caller.caller) place(caller, 0, 1);
  const queue = [{ frame: zoomed, left: 0, width: 1 }];
  for (const { frame, left, width } of queue) {
    place(frame, left, width);
    let next = left;
    for (const callee of frame.callees) {
      const span = widthOf(callee) / widthOf(zoomed);
      if (span * pixels >= 1) queue.push({ frame: callee, left: next, width: span });
      next += span;
    }
  }
  graph.replaceChildren(...buttons.values());
  graph.style.setProperty("--rows", String(rows));
  graph.classList.toggle("searched", search.value !== "");
  reset.disabled = zoomed === allFrames[0];
  drawLegend();
  countMatches();
}

function drawLegend() {
  const holding = [viewChoice.value === "cost" ? "cost" : facts().change, "sampled" in facts() && "sampled"];
  for (const entry of part("legend").children) {
    const cases = (entry.getAttribute("data-when") ?? "").split(" ");
    entry.toggleAttribute("hidden", !cases.some((name) => holding.includes(name)));
  }
}

function countMatches() {
  const found = allFrames.filter((frame) => matches(frame) && widthOf(frame) > 0);
  let cost = 0;
  for (const frame of found) {
    // A match under another is already counted.
    let caller = frame.caller;
    while (caller && !matches(caller)) caller = caller.caller;
    if (!caller) cost += widthOf(frame);
  }
  part("matches").textContent = search.value
    ? `Matching frames: ${found.length}, with ${figure(cost)} ${facts().unit}, ${share(cost)} of all.`
    : "";
}

/** @param {Frame} frame */
function zoom(frame) {
  // What one side lacks has no width to zoom into.
  zoomed = frame;
  while (zoomed.caller && widthOf(zoomed) <= 0) zoomed = zoomed.caller;
  draw();
  describe(zoomed);
}

/**
 * @param {Frame} frame  which has the focus
 * @param {KeyboardEvent} event
 */
function move(frame, event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const row = [...buttons.keys()].filter((other) => other.depth === frame.depth);
  const callees = frame.callees.filter((callee) => buttons.has(callee));
  /** @type {Record<string, Frame | undefined>} */
  const targets = {
    ArrowUp: frame.caller,
    ArrowDown: callees.sort((a, b) => widthOf(b) - widthOf(a))[0],
    ArrowLeft: row[row.indexOf(frame) - 1],
    ArrowRight: row[row.indexOf(frame) + 1],
    Escape: allFrames[0],
    "/": undefined,
  };
  if (!(event.key in targets)) return;
  event.preventDefault();
  if (event.key === "Escape") zoom(allFrames[0]);
  // The graph is one stop of the Tab key.
  const target = buttons.get(targets[event.key] ?? frame);
  for (const button of buttons.values()) button.tabIndex = button === target ? 0 : -1;
  (event.key === "/" ? search : target)?.focus();
}

cellChoice.onchange = load;
viewChoice.onchange = () => zoom(zoomed);
search.oninput = draw;
reset.onclick = () => {
  zoom(allFrames[0]);
  buttons.get(zoomed)?.focus();
};
let drawnWidth = innerWidth;
window.onresize = () => {
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
};
for (const link of document.querySelectorAll("a[data-graph]")) {
  link.addEventListener("click", () => {
    cellChoice.selectedIndex = Number(link.getAttribute("data-graph"));
    load();
  });
}
part("viewer").hidden = false;
load();
