"use strict";

// The graph of a model. Its operations mean what they do in export/graph.py.

const FUNCTIONS = {
  add: (...terms) => terms.reduce((sum, term) => sum + term),
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  power: (a, b) => (a === 1 ? 1 : a ** b),
  minimum: Math.min,
  maximum: Math.max,
  abs: Math.abs,
  floor: Math.floor,
  sqrt: Math.sqrt,
  exp: Math.exp,
  log: Math.log,
  sin: Math.sin,
  cos: Math.cos,
  atan: Math.atan,
  less: (a, b) => Number(a < b),
  less_equal: (a, b) => Number(a <= b),
  equal: (a, b) => Number(a === b),
};

function positionAmong(labels, text) {
  if (labels.includes(text)) return labels.indexOf(text);
  const folded = (label) => label.trim().toLowerCase();
  const alike = labels.filter((label) => folded(label) === folded(text));
  return alike.length === 1 ? labels.indexOf(alike[0]) : -1;
}

// The value of every node. `row` has a number or a text for each column, or null for a gap.
function evaluate(graph, row) {
  const values = [];
  const compute = (operation, operands, detail, list) => {
    if (operation === "Fixed") return Number(detail);
    if (operation === "ReadNumber") return row[detail] ?? NaN;
    if (operation === "ReadLabel") return row[detail] === null ? NaN : positionAmong(list, row[detail]);
    const [first] = operands;
    if (operation === "IsGap") return Number(Number.isNaN(first));
    if (Number.isNaN(first)) return NaN;
    if (operation === "Choose") return operands[first === 0 ? 2 : 1];
    if (operation === "LookUp") return Number(list[first]);
    if (operation === "FindBin") return list.filter((cut) => (detail === "left" ? cut < first : cut <= first)).length;
    return operands.some(Number.isNaN) ? NaN : FUNCTIONS[operation](...operands);
  };
  for (const [operation, operands, detail, list] of graph.nodes) {
    values.push(compute(operation, operands.map((node) => values[node]), detail, graph.lists[list]));
  }
  return values;
}

// The calculator. Users' text enters the page only as text nodes.

const SHOWN = 12; // fields and shares; the others are folded away
const MOST_OPTIONS = 60; // with more levels, a field is typed in, and suggests them
const DAY = 86400000;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  children.forEach((child) => made.append(child));
  return made;
}

function formatted(value, options = { maximumSignificantDigits: 4 }) {
  if (Number.isNaN(value)) return "none";
  const size = Math.abs(value);
  const notation = value && (size < 1e-4 || size >= 1e12) ? "scientific" : "standard";
  const digits = size >= 1e4 && size < 1e12 ? { maximumFractionDigits: 0 } : options;
  return value.toLocaleString("en", { notation, ...digits }).replace("-", "−");
}

function folded(rest, content, open = false) {
  return element("details", { className: "more", open }, element("summary", {}, `${rest} more`), content);
}

// The element of a field, and a function that reads its value and shows any doubt about it.
function makeField(field, lists, k) {
  const options = lists[field.options];
  const isMenu = options && options.length <= MOST_OPTIONS;
  const input = element(isMenu ? "select" : "input", { id: `field${k}` });
  const hint = element("small", { id: `hint${k}` });
  const box = element("div", {}, element("label", { htmlFor: input.id }, field.name), input, hint);
  const choices = (options ?? []).map((text) => element("option", { value: text }, isMenu ? text : ""));
  if (isMenu) {
    input.append(...choices, element("option", { value: "" }, "(missing)"));
  } else if (options) {
    const suggestions = box.appendChild(element("datalist", { id: `levels${k}` }));
    choices.forEach((choice) => suggestions.append(choice));
    input.setAttribute("list", suggestions.id);
  } else {
    Object.assign(input, { type: field.input, step: "any" });
  }
  input.value = field.value;
  input.setAttribute("aria-describedby", hint.id);

  const value = () => {
    if (isMenu ? input.selectedIndex === options.length : input.value === "") return null;
    if (field.kind === "text") return input.value;
    if (field.kind === "logical") return Number(input.value === "True");
    return field.kind === "datetime" ? input.valueAsNumber / DAY : Number(input.value);
  };
  const read = () => {
    const given = value();
    let doubt = "";
    if (given === null) doubt = input.validity.badInput ? "Not understood, so taken as missing" : "Missing";
    else if (field.kind === "text" && positionAmong(options, given) < 0) doubt = "The model has not seen this level";
    else if (given < field.low || given > field.high) doubt = `Outside the data: ${field.hint}`;
    hint.textContent = doubt || field.hint;
    hint.className = doubt && "doubt";
    return given;
  };
  return { box, read };
}

function numberCell(tag, value, text) {
  const cell = element(tag, {}, text);
  cell.dataset.value = value;
  return cell;
}

function sharesOf(predictor, values, isOpen) {
  const shares = predictor.shares.map(([name, node]) => ({ name, value: values[node] }));
  const size = (share) => (Number.isNaN(share.value) ? Number.MAX_VALUE : Math.abs(share.value));
  shares.sort((a, b) => size(b) - size(a));
  const largest = shares.reduce((most, share) => Math.max(most, Math.abs(share.value) || 0), 0) || 1;
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(largest)), 0), 12);
  const row = (name, value, isShare, className = "") => {
    const bar = element("span", { className: `share ${value > 0 ? "above" : "below"}` });
    const length = isShare ? (50 * Math.abs(value)) / largest || 0 : 0;
    Object.assign(bar.style, { width: `${length}%`, left: `${value > 0 ? 50 : 50 - length}%` });
    const options = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    const rounded = Number(value.toFixed(decimals)) + 0; // which turns −0 into 0
    const text = formatted(rounded, { ...options, signDisplay: isShare ? "exceptZero" : "auto" });
    const cells = [element("th", { scope: "row" }, name), element("td", {}, bar), numberCell("td", value, text)];
    return element("tr", { className }, ...cells);
  };
  const table = (rows) => element("table", { className: "bars" }, ...rows);
  const sum = (some) => some.reduce((total, share) => total + share.value, 0);
  const rows = shares.map((share) => row(share.name, share.value, true, "term"));
  const base = values[predictor.base];
  const rest = shares.slice(SHOWN);
  const others = rest.length ? [row(`${rest.length} smaller terms`, sum(rest), false)] : [];
  const total = row("Sum", base + sum(shares), false, "total");
  const section = element("div", {}, element("h3", {}, predictor.heading));
  section.append(table([row("Base", base, false, "base"), ...rows.slice(0, SHOWN), ...others, total]));
  if (rest.length) section.append(folded(rest.length, table(rows.slice(SHOWN)), isOpen));
  return section;
}

function startCalculator(model) {
  const [form, predictions, shares] = ["case", "predictions", "shares"].map((id) => document.getElementById(id));
  const fields = model.fields.map((field, k) => makeField(field, model.lists, k));
  const group = (some) => element("div", { className: "fields" }, ...some.map((field) => field.box));
  form.append(group(fields.slice(0, SHOWN)));
  if (fields.length > SHOWN) form.append(folded(fields.length - SHOWN, group(fields.slice(SHOWN))));

  const update = () => {
    const values = evaluate(model, fields.map((field) => field.read()));
    const shown = model.predictions.map(({ name, node, isProbability }) => {
      const value = values[node];
      const text = isProbability && !Number.isNaN(value) ? `${formatted(100 * value)}%` : formatted(value);
      return element("div", {}, element("dt", {}, name), numberCell("dd", value, text));
    });
    if (model.predictions.some(({ node }) => Number.isNaN(values[node]))) {
      const cause = "A value is missing, or is one that the model cannot use.";
      shown.push(element("div", {}, element("dt", {}, cause)));
    }
    predictions.replaceChildren(...shown);
    const wereOpen = [...shares.children].map((part) => part.querySelector("details")?.open);
    shares.replaceChildren(...model.predictors.map((predictor, k) => sharesOf(predictor, values, wereOpen[k])));
  };
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
}

// The values of a chart, by pointer and by keyboard.

function startChart(svg) {
  const reading = svg.nextElementSibling;
  const marker = document.createElementNS(svg.namespaceURI, "circle");
  marker.setAttribute("class", "marker");
  marker.setAttribute("r", 6);
  let points;
  let current = 0;
  const all = () => (points ??= JSON.parse(svg.dataset.points));
  const show = (position) => {
    if (!all().length) return;
    current = Math.min(Math.max(position, 0), points.length - 1);
    const [x, y, text] = points[current];
    marker.setAttribute("cx", x);
    marker.setAttribute("cy", y);
    svg.append(marker);
    reading.textContent = text;
  };
  const hide = () => {
    marker.remove();
    reading.textContent = "";
  };
  const showNearest = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    // Along a curve, the pointer's place from left to right matters most.
    const weight = svg.querySelector(".curve") ? 0.2 : 1;
    const distances = all().map(([x, y]) => Math.hypot(x - at.x, weight * (y - at.y)));
    show(distances.indexOf(Math.min(...distances)));
  };
  svg.addEventListener("pointermove", showNearest);
  svg.addEventListener("pointerdown", showNearest);
  svg.addEventListener("pointerleave", () => document.activeElement === svg || hide());
  svg.addEventListener("focus", () => show(current));
  svg.addEventListener("blur", hide);
  svg.addEventListener("keydown", (event) => {
    const down = svg.querySelector(".cell") ? -svg.dataset.stride : +svg.dataset.stride;
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -down, ArrowDown: down, Home: -Infinity, End: Infinity };
    if (!(event.key in move) || event.altKey || event.metaKey) return;
    event.preventDefault();
    show(current + move[event.key]);
  });
}

// Paper cannot be unfolded.
function unfoldForPrint() {
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...document.querySelectorAll("details.more:not([open])")];
    closed.forEach((details) => (details.open = true));
  });
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)));
}

document.querySelectorAll("svg[data-points]").forEach(startChart);
unfoldForPrint();
const embedded = document.getElementById("model");
if (embedded) startCalculator(JSON.parse(embedded.textContent));
