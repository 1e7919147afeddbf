"use strict";
// Everything that comes from the program reaches the page as text nodes, never as markup.

const LINES_AT_ONCE = 1500;
const CONTEXT_LINES = 3;
const MAX_DIFF_CELLS = 16e6;
const VIEWS = { ir: irView, diff: differenceView, ops: opsView };

let record, tokenPattern;
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function coloured(line) {
  const nodes = [];
  let end = 0;
  for (const match of line.matchAll(tokenPattern)) {
    const [, kind] = record.tokens[match.findIndex((group, index) => index && group) - 1];
    nodes.push(line.slice(end, match.index), element("span", kind.replace(".", " "), match[0]));
    end = match.index + match[0].length;
  }
  return [...nodes, line.slice(end) || (nodes.length ? "" : " ")];
}

// Rows are [class, text]. Long listings grow on request.
function fill(pre, rows, isIr) {
  for (const [kind, text] of rows.slice(0, LINES_AT_ONCE)) {
    pre.append(element("div", kind, ...(isIr && kind !== "gap" ? coloured(text) : [text || " "])));
  }
  const rest = rows.slice(LINES_AT_ONCE);
  if (rest.length) {
    const more = element("button", "", `${rest.length} more lines`);
    more.onclick = () => {
      more.remove();
      fill(pre, rest, isIr);
    };
    pre.append(more);
  }
}

// A section's rows are worked out when it is opened. The first screenfuls start open.
function sections(items, isIr) {
  let shown = 0;
  return items.map(({ label, note, rows }) => {
    const details = element("details", "", element("summary", "", label, element("span", "", note)));
    const pre = details.appendChild(element("pre", ""));
    const render = () => pre.firstChild || fill(pre, rows(), isIr);
    details.ontoggle = render;
    if (shown < LINES_AT_ONCE) {
      details.open = true;
      render();
      shown += pre.childElementCount;
    }
    return details;
  });
}

const linesOf = (id) => (id === undefined ? [] : record.texts[id].split("\n"));

function isWanted(label, ...ids) {
  const wanted = byId("filter").value;
  return label.includes(wanted) || ids.some((id) => record.texts[id]?.includes(wanted));
}

function irView(step) {
  const items = step.parts.filter((part) => isWanted(...part)).map(([label, id]) => ({
    label,
    note: `${linesOf(id).length} lines`,
    rows: () => linesOf(id).map((line) => ["", line]),
  }));
  return sections(items, step.kind === "ir");
}

// The longest common subsequence of lines. Renumbering a value does not count as a change.
function difference(before, after) {
  const key = (line) => line.trim().replace(/([%^][A-Za-z_]*?)_?\d+/g, "$1");
  const [a, b] = [before.map(key), after.map(key)];
  const width = b.length + 1;
  const fits = a.length * b.length <= MAX_DIFF_CELLS;
  const common = new Uint16Array(fits ? (a.length + 1) * width : 0);
  for (let i = a.length - 1; fits && i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] =
        a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const rows = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    const at = i * width + j;
    if (i < a.length && a[i] === b[j]) {
      rows.push(["", "  " + after[j++]]);
      i++;
    } else if (i < a.length && (j === b.length || !fits || common[at + width] >= common[at + 1])) {
      rows.push(["removed", "- " + before[i++]]);
    } else {
      rows.push(["added", "+ " + after[j++]]);
    }
  }
  return rows;
}

function nearChanges(rows) {
  const isNear = (index) =>
    rows.slice(Math.max(index - CONTEXT_LINES, 0), index + CONTEXT_LINES + 1).some(([kind]) => kind);
  return rows.flatMap((row, index) => {
    if (isNear(index)) return [row];
    return index === 0 || isNear(index - 1) ? [["gap", "  ⋯"]] : [];
  });
}

// Parts by label. Ops without a name share a label, so repeats are numbered.
function partsOf(step) {
  const parts = new Map();
  for (const [label, id] of step.parts) {
    parts.set(parts.has(label) ? `${label} #${parts.size}` : label, id);
  }
  return parts;
}

function differenceView(step, previous) {
  const [before, after] = [partsOf(previous), partsOf(step)];
  const items = [...new Set([...after.keys(), ...before.keys()])]
    .map((label) => [label, before.get(label), after.get(label)])
    .filter(([label, old, now]) => old !== now && isWanted(label, old, now))
    .map(([label, old, now]) => ({
      label,
      note: old === undefined ? "new" : now === undefined ? "removed" : "changed",
      rows: () => nearChanges(difference(linesOf(old), linesOf(now))),
    }));
  return sections(items, true);
}

function tableRow(tag, ...cells) {
  return element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
}

function opsView(step, previous) {
  const before = previous?.ops ?? step.ops;
  const rows = Object.keys({ ...step.ops, ...before }).filter((name) => isWanted(name)).map((name) => {
    const count = step.ops[name] ?? 0;
    const change = count - (before[name] ?? 0);
    const row = tableRow("td", name, count, change > 0 ? `+${change}` : change || "");
    row.className = change > 0 ? "added" : change < 0 ? "removed" : "";
    return row;
  });
  return [element("table", "", tableRow("th", "op", "count", "change"), ...rows)];
}

// The address holds the state, as #STEP/VIEW, so that links and the back button work.
function state() {
  const [number, view] = location.hash.slice(1).split("/");
  const index = record.steps[Number(number)] ? Number(number) : 0;
  return { index, view: Object.hasOwn(VIEWS, view) ? view : "ir" };
}

function goTo(index) {
  if (record.steps[index]) location.hash = `${index}/${state().view}`;
}

function show() {
  const { index, view } = state();
  const [step, previous] = [record.steps[index], record.steps[index - 1]];
  const offered = { ir: true, diff: step.kind === "ir" && index > 0, ops: step.kind === "ir" };
  const chosen = offered[view] ? view : "ir";
  for (const name in VIEWS) {
    const className = name === chosen ? "chosen" : "";
    const hidden = !offered[name] || step.kind !== "ir";
    Object.assign(byId(`view-${name}`), { className, hidden, href: `#${index}/${name}` });
  }
  [...byId("steps").children].forEach((row, at) => row.classList.toggle("chosen", at === index));
  byId("heading").textContent = step.kind === "ir" && index ? `after ${step.name}` : step.name;
  const content = VIEWS[chosen](step, previous);
  const nothing = byId("filter").value ? "Nothing matches." : "This pass changed nothing.";
  byId("content").replaceChildren(...(content.length ? content : [element("p", "empty", nothing)]));
  byId("content").scrollTop = 0;
}

function stepRow(step, index) {
  const ops = step.ops ? Object.values(step.ops).reduce((sum, count) => sum + count, 0) : "";
  const time = step.seconds == null ? "" : (step.seconds * 1e3).toFixed(1);
  const row = tableRow("td", step.name, ops, time);
  row.classList.toggle("idle", String(step.parts) === String(record.steps[index - 1]?.parts));
  row.onclick = () => goTo(index);
  return row;
}

async function start() {
  const bytes = Uint8Array.from(atob(byId("data").textContent), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  record = await new Response(stream).json();
  tokenPattern = new RegExp(record.tokens.map(([pattern]) => `(${pattern})`).join("|"), "g");
  byId("steps").append(...record.steps.map(stepRow));
  byId("filter").oninput = window.onhashchange = show;
  window.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move && event.target !== byId("filter") && !event.altKey) goTo(state().index + move);
  };
  show();
}

start();
