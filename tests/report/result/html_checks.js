// @ts-check
"use strict";

// Runs in a page that holds each report in a frame, and uses them as a reader would.
// It leaves what it saw in that page as "name=value;" for html_test.cpp to judge.

/** @type {(name: string, value: unknown) => void} */
const saw = (name, value) => document.body.append(`${name}=${value};\n`);

/** @param {HTMLIFrameElement} frame */
function inspect(frame) {
  const page = /** @type {Document} */ (frame.contentDocument);
  const view = /** @type {Window} */ (frame.contentWindow);
  saw(`${frame.id}.verdict`, page.querySelector(".banner .badge")?.textContent);
  saw(`${frame.id}.background`, view.getComputedStyle(page.body).backgroundColor);
  saw(`${frame.id}.requests`, view.performance.getEntriesByType("resource").length);
  for (const details of page.querySelectorAll("details")) details.open = true;
  saw(`${frame.id}.overflow`, page.documentElement.scrollWidth - page.documentElement.clientWidth);
  saw(`${frame.id}.injected`, page.querySelectorAll("img, [onerror]").length);
  saw(`${frame.id}.quotes`, page.body.innerText.includes(document.body.dataset.awkward ?? "?"));
}

/** @param {Document} page */
function useFlames(page) {
  /** @param {string} name */
  const control = (name) => /** @type {HTMLInputElement} */ (page.getElementById(`flame-${name}`));
  const buttons = () => [...control("graph").querySelectorAll("button")];
  /** @param {Element | null} button */
  const nameOf = (button) => button?.getAttribute("aria-label")?.replace(/: \d.*/, "");
  /** @param {string} name */
  const frame = (name) => buttons().find((button) => nameOf(button) === name);
  /** @param {string} name */
  const percent = (name) => Math.round((100 * (frame(name)?.offsetWidth ?? 0)) / control("graph").clientWidth);
  /** @param {string} key */
  const press = (key) => page.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  /** @type {(name: string, value: string, event: string) => void} */
  const set = (name, value, event) => {
    control(name).value = value;
    control(name).dispatchEvent(new Event(event));
  };

  saw("first.view", control("view").value);
  saw("first.grew", [...page.querySelectorAll("#flame-graph .grew")].map((button) => button.textContent));
  saw("first.width", percent("sys_open"));
  frame("sys_open")?.click();
  saw("zoomed.widths", [percent("sys_open"), percent("memset"), percent("sys_close")]);
  press("ArrowDown");
  saw("down.focus", nameOf(page.activeElement));
  press("ArrowLeft");
  saw("left.focus", nameOf(page.activeElement));
  press("Escape");
  saw("reset.width", percent("sys_open"));
  press("/");
  saw("slash.focus", page.activeElement?.id);
  set("search", "S", "input");
  saw("search.matches", control("matches").textContent);
  set("search", "", "input");
  set("view", "before", "change");
  saw("before.widths", [percent("memset"), percent("gone")]);
  saw("before.fell", page.querySelector("#flame-graph .fell")?.textContent);
}

/** @param {Document} page */
function readHistory(page) {
  /** @type {(selector: string, within?: ParentNode) => Element[]} */
  const all = (selector, within = page) => [...within.querySelectorAll(selector)];
  /** @param {string} selector */
  const boxOf = (selector) => /** @type {SVGGraphicsElement} */ (all(selector)[0]).getBBox();
  /** @param {Element} link */
  const chartOf = (link) => page.querySelector(`figure${link.getAttribute("href")} b`)?.textContent;
  /** @param {Element} chart */
  const marksOf = (chart) => all(".step, .drift, .break", chart).map((mark) => mark.getAttribute("class")).join("+");

  saw("history.findings", all("#findings .badge").map((badge) => badge.textContent));
  saw("history.links", all("#findings a").map(chartOf));
  saw("history.marks", all("figure").map(marksOf));
  const levels = boxOf(".levels");
  saw("history.levels", [levels.x, levels.y, levels.width, levels.height].map(Math.round));
  const step = boxOf(".step");
  saw("history.step", Math.round(step.x + step.width / 2));
  saw("history.tip", all(".step title")[0].textContent?.split("\n")[0]);
  saw("history.stroke", page.defaultView?.getComputedStyle(all(".levels")[0]).stroke);
}

window.onload = () => {
  for (const frame of document.querySelectorAll("iframe")) {
    const page = /** @type {Document} */ (frame.contentDocument);
    inspect(frame);
    if (frame.id === "against") useFlames(page);
    if (frame.id === "history") readHistory(page);
    if (frame.id === "stored") {
      saw("stored.grew", page.querySelector("#flame-graph .grew")?.textContent);
      saw("stored.legend", page.getElementById("flame-legend")?.innerText.includes("keep no stacks"));
    }
    if (frame.id === "awkward") saw("awkward.frame", page.getElementById("flame-graph")?.textContent?.includes("<img"));
    frame.remove();
  }
};
