// Every page works without this. It adds the theme switch, keys, copying, live updates and Live's margin.
"use strict";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

addEventListener("click", ({ target }) => {
  if (target.closest("#theme")) {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  } else if (target.dataset.copy) {
    navigator.clipboard?.writeText(target.dataset.copy).then(() => {
      target.textContent = "copied";
      setTimeout(() => (target.textContent = "copy"), 1200);
    });
  } else if (target.id === "pause") {
    setPaused(!paused);
  } else if (!target.closest("a, button") && getSelection().isCollapsed) {
    target.closest(".rows tbody tr")?.querySelector("a")?.click();
  }
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") event.target.blur();
  if (event.target.matches("input, select")) return;
  const keyed = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (keyed) {
    event.preventDefault();
    keyed.matches("input") ? (keyed.focus(), keyed.select()) : keyed.click();
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll("main tbody tr")].filter((row) => row.querySelector("a"));
    const next = rows[rows.indexOf(event.target.closest("tr")) + (event.key === "j" ? 1 : -1)];
    next?.querySelector("a").focus();
  }
});

const TIMEOUT_SECONDS = 15;
const MARGIN_SECONDS = 20;
const updated = () => document.querySelector("[data-refresh]");
const rest = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
let paused = false;
let shownAt = Date.now();

// The paused rows go into the history entry, so that Back shows the same ones.
function setPaused(value) {
  paused = value;
  for (const row of document.querySelectorAll("tr.new")) row.removeAttribute("class");
  history.replaceState(paused ? { html: updated().outerHTML, shownAt } : null, "");
  document.getElementById("pause").textContent = paused ? "Resume" : "Pause";
  showUpdating(heldBy());
}

// Why the page must stand still, if it must.
function heldBy() {
  const part = updated();
  if (paused) return "paused";
  if (part.querySelector(":focus-visible")) return "held (Esc resumes)";
  if (!getSelection().isCollapsed) return "held by the selection";
  // A touch leaves its last spot hovered for good.
  return matchMedia("(hover: hover)").matches && part.querySelector(".rows tbody:hover") ? "held by the pointer" : "";
}

// Asks for the page again, so that filters and late findings are the server's own.
async function follow() {
  while (updated()) {
    await rest(Number(updated().dataset.refresh));
    if (document.hidden) continue;
    try {
      const reply = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000) });
      const page = parsed(await reply.text());
      const fresh = page.getElementById(updated().id);
      if (!fresh) throw new Error(page.querySelector("h1")?.textContent);
      showOverall(page.getElementById("overall"));
      // Asked only now: the user may have paused while the request was under way.
      const held = heldBy();
      if (!held) swap(updated(), fresh);
      showUpdating(held);
    } catch (fault) {
      showOutage(fault.name === "Error" ? fault.message : "The server does not answer");
    }
  }
}

// Asked for by itself, so that the list does not wait for it. The list reports an outage.
async function fillMargin(margin) {
  for (; margin; await rest(MARGIN_SECONDS)) {
    if (margin.firstElementChild && (document.hidden || paused || margin.matches(":hover, :focus-within"))) continue;
    const reply = await fetch(`${location.origin}/margin`).catch(() => null);
    const html = reply?.ok ? await reply.text().catch(() => "") : "";
    margin.replaceChildren(...parsed(html).body.children);
  }
}

function swap(part, fresh) {
  shownAt = Date.now();
  const before = new Set([...part.querySelectorAll("tr[id]")].map((row) => row.id));
  for (const row of part.querySelectorAll("tr.new")) row.removeAttribute("class");
  if (part.isEqualNode(fresh)) return;
  for (const row of fresh.querySelectorAll("tr[id]")) if (!before.has(row.id)) row.className = "new";
  const scrolled = [...part.querySelectorAll(".scroll")].map((each) => each.scrollLeft);
  part.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((each, at) => (each.scrollLeft = scrolled[at] ?? 0));
}

function age() {
  const seconds = Math.round((Date.now() - shownAt) / 1000);
  return seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`;
}

function setText(id, text) {
  const element = document.getElementById(id);
  if (element && element.textContent !== text) element.textContent = text;
}

function showOverall(fresh) {
  root.classList.remove("stale");
  if (!fresh) return;
  document.getElementById("overall").className = fresh.className;
  for (const id of ["overall-title", "overall-detail"]) setText(id, fresh.querySelector(`#${id}`).textContent);
}

function showOutage(reason) {
  root.classList.add("stale");
  document.getElementById("overall")?.setAttribute("class", "overall bad");
  setText("overall-title", "Not updating");
  setText("overall-detail", `${reason}. This page is ${age()} old.`);
  setText("connection", "");
}

function showUpdating(held) {
  setText("connection", held && `${held}, ${age()} old`);
}

addEventListener("DOMContentLoaded", () => {
  const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (cameBack && history.state?.html && updated()) {
    updated().replaceWith(parsed(history.state.html).body.firstElementChild);
    shownAt = history.state.shownAt;
    setPaused(true);
  } else if (history.state) {
    history.replaceState(null, "");
  }
  follow();
  fillMargin(document.getElementById("margin"));
});
