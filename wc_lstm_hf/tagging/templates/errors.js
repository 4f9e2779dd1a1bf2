"use strict";
// The list on the page of errors. Users' text reaches the page only as text nodes and attribute values.
const PAGE = 100, CONTEXT = 40; // rows drawn at a time, and characters shown on each side of an error
const $ = selector => document.querySelector(selector);
const folded = text => text.normalize("NFKC").toLowerCase();

const data = JSON.parse($("#data").textContent), styles = new Map(data.styles);
// Offsets count code points, which a JavaScript string does not.
const texts = data.texts.map(([number, text, ...sides]) => ({ number, characters: [...text], sides }));
const errors = data.errors.map(([owner, kind, gold, predicted, score], index) => {
  const text = texts[owner], spans = [gold, predicted], own = spans.filter(Boolean);
  const start = Math.max(Math.min(...own.map(span => span[0])) - CONTEXT, 0);
  const end = Math.min(Math.max(...own.map(span => span[1])) + CONTEXT, text.characters.length);
  return { index, text, kind, spans, score, start, end, types: spans.map(span => span && span[2]) };
});
let listed = [], clicked = null; // the errors that pass the filters, and the test of the number that was clicked

function element(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

// The gold (0) or the predicted (1) side of the text around an error. A span comes before those that it holds.
function passage({ text, spans, start, end }, side) {
  const whole = Object.assign(element("div", start ? "…" : ""), { className: "wc-lstm", lang: "zh" });
  const enclosing = [{ node: whole, end }];
  let position = start;
  const advance = to => enclosing.at(-1).node.append(text.characters.slice(position, position = to).join(""));
  const close = () => { advance(enclosing.at(-1).end); enclosing.pop(); };
  for (const span of text.sides[side]) {
    const [first, last, label, score, agreed] = span, mark = last > start && first < end && element("mark");
    if (!mark) continue;
    while (enclosing.at(-1).end <= first) close();
    advance(Math.max(first, position));
    mark.dataset.type = label;
    mark.style.cssText = styles.get(label);
    mark.className = agreed ? "agreed" : spans[side]?.every((part, index) => part === span[index]) ? "meant" : "";
    if (score !== null) mark.title = `score ${score.toFixed(3)}`;
    enclosing.at(-1).node.append(mark);
    enclosing.push({ node: mark, end: Math.min(last, enclosing.at(-1).end) });
  }
  while (enclosing.length) close();
  if (end < text.characters.length) whole.append("…");
  return whole;
}

function showMore() {
  const body = $("#errors tbody");
  for (const error of listed.slice(body.rows.length, body.rows.length + PAGE)) {
    const cells = [error.text.number, passage(error, 0), passage(error, 1), error.kind, error.score?.toFixed(3) ?? ""];
    body.append(element("tr", ...cells.map(cell => element("td", cell))));
  }
  $("#more").hidden = body.rows.length === listed.length;
}

function list() {
  const type = $("#type").value, kind = $("#kind").value, order = Number($("#order").value);
  const sought = folded($("#search").value.trim());
  const shown = error => error.shown ??= folded(error.text.characters.slice(error.start, error.end).join(""));
  listed = errors.filter(error => (!type || error.types.includes(type)) && (!kind || error.kind === kind)
    && (!clicked || clicked(error)) && (!sought || shown(error).includes(sought)));
  if (order) listed.sort((a, b) => (a.score === null) - (b.score === null) || order * (a.score - b.score));
  $("output").textContent = `Errors: ${listed.length}. Texts: ${new Set(listed.map(error => error.text)).size}.`;
  $("#clicked").hidden = !clicked;
  $("#errors tbody").replaceChildren();
  showMore();
}

$(".overview").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const { types, errors } = target.dataset, pair = types && JSON.parse(types), members = new Set(JSON.parse(errors ?? "[]"));
  clicked = error => pair ? error.types.every((type, side) => type === pair[side]) : members.has(error.index);
  for (const id of ["#search", "#type", "#kind"]) $(id).value = "";
  $("#clicked").textContent = `Only ${target.title} ✕`;
  list();
  $("#list").scrollIntoView();
});
$("#clicked").addEventListener("click", () => { clicked = null; list(); });
$("#more").addEventListener("click", showMore);
$("form").addEventListener("input", list);
$("form").addEventListener("submit", event => event.preventDefault());
list();
