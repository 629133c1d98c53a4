// The explorer. Users' names reach the page through textContent or `plain`, never as markup.
"use strict";

const $ = (id) => document.getElementById(id);
const STUDIES = JSON.parse($("data").textContent);
const SECTIONS = [...document.querySelectorAll(".study")];
const LEADS = [...document.querySelectorAll(".lead")];
const SELECTORS = [...document.querySelectorAll(".controls select")];
const SWITCHES = [$("overlay"), $("names")];
const LINKS = [...document.querySelectorAll('a[href^="#"]')];
const MARGIN = { l: 52, r: 16, t: 8, b: 40 };
const INK = "#222222";
const MOST_BANDS = 8; // more would hide each other
const MOST_OBJECTS = 12; // past these the groups of objects are shown first
const REMEMBER_EVERY = 400; // milliseconds of playing. Browsers refuse more changes of the address

let shown; // what the selectors have picked
let wanted; // the step that the user last asked for. Another view shows its nearest
let singled; // the object whose curve stands out
let timer = null;
let rememberedAt = -Infinity; // in milliseconds
let pressed = null; // the event with which a drag began

const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"); // for Plotly
const whole = (value) => value.toLocaleString("en-US");
const brief = (value) => value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const rounded = (value) =>
  value.toLocaleString("en-US", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
const percent = (thousandths) => (thousandths / 10).toFixed(1);
const agents = (count) => `${count} agent${count === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function nearest(values, target) {
  const goal = Math.min(target, values.at(-1));
  return values.reduce((best, value, i) => (Math.abs(value - goal) < Math.abs(values[best] - goal) ? i : best), 0);
}

// Fills a selector and returns the index of its choice, which stays if it is still on offer.
function offer(id, labels, { fallback = 0, always = false } = {}) {
  const select = $(id);
  if (labels.join("\n") !== [...select.options].map((option) => option.value).join("\n")) {
    select.replaceChildren(...labels.map((label) => new Option(label, label)));
  }
  const kept = labels.indexOf(select.dataset.chosen);
  select.selectedIndex = kept < 0 ? fallback : kept;
  select.disabled = labels.length < 2;
  select.parentElement.hidden = select.disabled && !always;
  return select.selectedIndex;
}

function choose() {
  const index = offer("study", SECTIONS.map((section) => section.dataset.name));
  for (const parts of [LEADS, SECTIONS]) parts.forEach((part, i) => (part.hidden = i !== index));
  const study = STUDIES[index];
  const group = study.groups[offer("group", study.groups.map((item) => item.name), { always: true })];
  const views = group.mean ? [group.mean, ...group.agents] : group.agents;
  const view = views[offer("seed", views.map((item) => String(item.seed ?? "mean")), { always: true })];
  const method = offer("method", study.methods, { always: true, fallback: study.lead });
  const fallback = group.levels[0].objects.length > MOST_OBJECTS ? group.levels.length - 1 : 0;
  const level = offer("level", group.levels.map((item) => item.name), { fallback });
  const measure = offer("measure", group.metrics);
  shown = { study, group, view, method, measure, level, shares: view.shares[level], ...group.levels[level] };
  shown.isEffect = study.effects[method];
  shown.axis = stepAxis();
  shown.isStill = study.groups.every((item) => item.agents.every((agent) => agent.steps.length < 2)); // no curves to draw
  if (shown.isStill) $("measure").parentElement.hidden = true;
  $("explorer").classList.toggle("still", shown.isStill);
  if (!shown.objects.includes(singled)) singled = null;

  $("step").max = view.steps.length - 1;
  $("step").disabled = $("play").disabled = view.steps.length < 2;
  $("score-panel").hidden = !group.metrics.length;
  listObjects();
  drawCharts();
  showCheckpoint();
}

// Checkpoints on a geometric grid get a logarithmic axis, bent so that it has a place for step 0.
function stepAxis() {
  const steps = shown.study.groups.flatMap((group) => group.agents).flatMap((agent) => agent.steps);
  const last = steps.reduce((a, b) => Math.max(a, b));
  const first = steps.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), last);
  const geometric = shown.group.geometric && first < last;
  const place = geometric ? (step) => Math.log10(1 + step / first) : (step) => step;
  const end = place(last) || 1;
  const layout = { range: [-0.015 * end, 1.015 * end], title: { text: "Environment steps", standoff: 6 } };
  if (geometric || !last) {
    const ticks = [0, ...Array.from({ length: 13 }, (_, i) => 10 ** i).filter((tick) => tick >= first && tick <= last)];
    Object.assign(layout, { tickvals: ticks.map(place), ticktext: ticks.map(brief) });
  }
  return { place, layout };
}

// A curve's traces: its band of ±1 standard deviation where it has one, and its line.
function curve(name, colour, steps, mean, sd, unit, faint = false) {
  const x = steps.map(shown.axis.place);
  const scaled = (value) => (value === null ? null : unit * value);
  const line = {
    x,
    y: mean.map(scaled),
    name: plain(name),
    text: steps.map((step) => `${plain(name)}<br>step ${whole(step)}`),
    hoverinfo: "text+y",
    mode: steps.length > 30 && !mean.includes(null) ? "lines" : "lines+markers",
    line: { color: colour, width: 2 },
    marker: { size: steps.length > 1 ? 4 : 9 },
    opacity: faint ? 0.15 : 1,
  };
  if (!sd) return [line];
  const stretches = [[]]; // of defined values. The band breaks where the line does
  mean.forEach((value, i) => (value === null ? stretches.push([]) : stretches.at(-1).push(i)));
  const bands = stretches.filter((known) => known.length).map((known) => {
    const edge = (sign) => known.map((i) => scaled(mean[i] + sign * (sd[i] ?? 0)));
    const xs = known.map((i) => x[i]);
    const outline = { x: [...xs, ...[...xs].reverse()], y: [...edge(1), ...edge(-1).reverse()] };
    return { ...outline, hoverinfo: "skip", mode: "none", fill: "toself", fillcolor: `${colour}26` };
  });
  return [...bands, line];
}

function plot(id, traces, height, yaxis) {
  const axis = { fixedrange: true, automargin: false, zeroline: false, showline: true, linecolor: "#999", ticks: "outside" };
  const layout = {
    height,
    width: $(id).parentElement.clientWidth,
    margin: MARGIN,
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    xaxis: { ...axis, showgrid: false, ...structuredClone(shown.axis.layout) },
    yaxis: { ...axis, gridcolor: "#eee", ...yaxis },
    showlegend: false,
    dragmode: false,
    hovermode: "closest",
  };
  Plotly.react(id, traces, layout, { displayModeBar: false });
}

function drawCharts() {
  if (shown.isStill) return;
  const { group, view, method, measure, shares, objects, colours } = shown;
  if (group.metrics.length) {
    const { steps, mean, sd } = view.metrics[measure];
    plot("score-plot", curve(group.metrics[measure], INK, steps, mean, sd, 1), 180, { hoverformat: ".4~g" });
  }
  const traces = objects.flatMap((name, i) => {
    const banded = singled === null ? objects.length <= MOST_BANDS : name === singled;
    const sd = banded && shares.sd?.[method][i];
    return curve(name, colours[i], view.steps, shares.mean[method][i], sd, 0.001, singled !== null && name !== singled);
  });
  const formats = shown.isEffect ? { hoverformat: ".3f" } : { tickformat: ".4~%", hoverformat: ".1%" };
  const yaxis = { ...formats, rangemode: "tozero" };
  $("share-text").textContent = `${quantity()} in ${group.name}`;
  plot("share-plot", traces, 320, yaxis);
  drawGroups(yaxis);
  const what = view === group.mean ? `Means of ${agents(group.agents.length)}, ±1 standard deviation. ` : "";
  $("chart-note").textContent = `${what}Drag over a chart to move along training. Click an object to single it out.`;
}

const quantity = () => (shown.isEffect ? "Effect on the policy" : "Share of attention");

// Each group's curve for one object, if the group has that object.
function curvesOf(name) {
  return shown.study.groups.flatMap((group) => {
    const i = group.levels[shown.level]?.objects.indexOf(name) ?? -1;
    const view = group.mean ?? group.agents[0];
    const { mean, sd } = view.shares[shown.level] ?? {};
    return i < 0 ? [] : [{ group, steps: view.steps, mean: mean[shown.method][i], sd: sd?.[shown.method][i] }];
  });
}

// All groups on the same axes, for the object that is singled out, or else the one in which they end furthest apart.
function drawGroups(yaxis) {
  const gap = (name) => {
    const ends = curvesOf(name).map(({ mean }) => mean.at(-1) ?? 0);
    return Math.max(...ends) - Math.min(...ends);
  };
  const name = singled ?? shown.objects.reduce((best, other) => (gap(other) > gap(best) ? other : best));
  const curves = curvesOf(name);
  $("groups-panel").hidden = curves.length < 2;
  if (curves.length < 2) return;
  $("groups-text").textContent = `${quantity()} of ${name}, in every group`;
  const traces = curves.flatMap(({ group, steps, mean, sd }) => curve(group.name, group.colour, steps, mean, sd, 0.001));
  plot("groups-plot", traces, 220, yaxis);
  const keys = curves.map(({ group }) => element("span", { className: "name", textContent: group.name }));
  keys.forEach((key, i) => key.style.setProperty("--colour", curves[i].group.colour));
  $("groups-key").replaceChildren(...keys);
}

function viewParameters() {
  const view = new URLSearchParams();
  for (const select of SELECTORS) if (!select.disabled) view.set(select.id, select.value);
  if (wanted !== Infinity) view.set("step", wanted);
  if (singled !== null) view.set("object", singled);
  for (const box of SWITCHES) if (!box.checked) view.set(box.id, "off");
  return view;
}

// The address holds the view, so that it can be sent to someone and survives a reload.
function remember() {
  rememberedAt = performance.now();
  history.replaceState(null, "", `#${viewParameters()}`);
}

// Shows what the address asks for: when the page opens, on a link to another view, and on Back and Forward.
function restore() {
  const address = location.hash.slice(1);
  const view = new URLSearchParams(address);
  const section = $(view.get("section") ?? address); // a link of the contents that was copied has only its target
  for (const select of SELECTORS) select.dataset.chosen = view.get(select.id) ?? "";
  $("study").dataset.chosen = section?.closest(".study")?.dataset.name ?? $("study").dataset.chosen;
  for (const box of SWITCHES) box.checked = view.get(box.id) !== "off";
  const step = Number.parseInt(view.get("step"));
  wanted = Number.isNaN(step) ? Infinity : step;
  singled = view.get("object");
  stopTimer();
  showSwitches();
  choose();

  const cameBackTo = LINKS[history.state?.link];
  if (cameBackTo) cameBackTo.focus();
  else if (section) moveTo(section);
  else if (["group", "seed", "method", "step"].some((key) => view.has(key))) $("explorer").scrollIntoView();
}

function moveTo(section) {
  section.tabIndex = -1; // so that it can have the focus, from which Tab goes on
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

// Does what the browser would, but keeps the view in the address.
function follow(link) {
  pause();
  const view = viewParameters();
  view.set("section", link.hash.slice(1));
  history.replaceState({ link: LINKS.indexOf(link) }, "");
  history.pushState(null, "", `#${view}`);
  moveTo($(view.get("section")));
}

function showSwitches() {
  for (const box of SWITCHES) $("frames").classList.toggle(box.id, box.checked);
}

function listObjects() {
  const chance = shown.view.baselines[shown.level];
  const bars = shown.objects.map((name, i) => {
    const [untrained, area] = [chance.untrained[shown.method][i], chance.area[shown.method][i]];
    const baselines = `${untrained === null ? "" : `${percent(untrained)}% untrained, `}${percent(area)}% of the area`;
    const parts = [["name", name], ["fill", ""], ["value", ""], ["baselines", shown.isEffect ? "" : baselines]];
    const spans = parts.map(([className, textContent]) => element("span", { className, textContent }));
    const bar = element("button", { className: "bar", type: "button", ariaPressed: name === singled }, ...spans);
    bar.style.setProperty("--colour", shown.colours[i]);
    bar.onclick = () => {
      singled = name === singled ? null : name;
      bars.forEach((item) => (item.ariaPressed = item === bar && singled !== null));
      drawCharts();
      remember();
    };
    return bar;
  });
  $("bars").replaceChildren(...bars);
}

function showScore(step) {
  const { steps, mean, sd, n } = shown.view.metrics[shown.measure];
  const name = shown.group.metrics[shown.measure];
  const i = nearest(steps, step);
  const notes = [];
  if (steps.length && steps[i] !== step) notes.push(`at step ${whole(steps[i])}, the nearest that has one`);
  if (n && n[i] < shown.group.agents.length) notes.push(`of ${agents(n[i])}`);
  const value = steps.length ? rounded(mean[i]) + (sd && sd[i] !== null ? ` ± ${rounded(sd[i])}` : "") : "not measured";
  const note = element("span", { className: "note", textContent: notes.length ? ` ${notes.join(", ")}` : "" });
  $("score-text").replaceChildren(`${name[0].toUpperCase()}${name.slice(1)}: ${value}`, note);
}

function showShares(index) {
  const { group, view, method, shares } = shown;
  const means = shares.mean[method];
  const longest = means.flat().reduce((a, b) => Math.max(a, b), 1); // one scale along all of training
  [...$("bars").children].forEach((bar, i) => {
    const [mean, sd] = [means[i][index], shares.sd?.[method][i][index] ?? null];
    bar.querySelector(".fill").style.width = `${(100 * mean) / longest}%`;
    const [number, unit] = shown.isEffect ? [(value) => (value / 1000).toFixed(3), ""] : [percent, "%"];
    bar.querySelector(".value").textContent =
      mean === null ? "undefined" : `${number(mean)}${sd === null ? "" : ` ± ${number(sd)}`}${unit}`;
  });
  const [background, count] = [view.background[method][index], shares.n?.[method][index]];
  const notes = [];
  if (count < group.agents.length) notes.push(`${count} of ${agents(group.agents.length)} had a profile here.`);
  if (shown.isStill) notes.push(`${quantity()}, at step ${whole(view.steps[index])}.`);
  if (background !== null && !shown.isEffect) notes.push(`Shares leave out the background, which has ${percent(background)}% of all saliency.`);
  $("bars-text").textContent = notes.join(" ");
}

// A name stands above its object, and slides along itself so as to stay inside the picture.
function label([name, [y, x]]) {
  const made = element("span", { className: "label", textContent: name });
  const shift = `translate(${-100 * x}%, ${y < 0.07 ? 0 : -100}%)`;
  Object.assign(made.style, { left: `${100 * x}%`, top: `${100 * y}%`, transform: shift });
  return made;
}

function frameOf([picture, places], map) {
  return element(
    "div",
    { className: "frame" },
    element("img", { className: "picture", src: picture, alt: "An observation", decoding: "sync" }),
    map === ""
      ? element("span", { className: "missing", textContent: "no saliency" })
      : element("img", { className: "map", src: map, alt: "Its saliency", decoding: "sync" }),
    ...places.map(label),
  );
}

function showFrames(step) {
  const { study, group, view, method } = shown;
  const { pictures, maps, thinned } = study.album;
  const agent = view === group.mean ? group.agents[0] : view;
  const frames = maps.find((item) => item.agent === agent.name && item.method === study.methods[method])?.frames ?? [];
  const frame = frames[nearest(frames.map((item) => item.step), step)];
  $("frames-panel").hidden = !maps.some((item) => item.agent === group.agents[0].name);
  $("frames").replaceChildren(...(frame?.samples ?? []).map(([picture, map]) => frameOf(pictures[picture], map)));
  $("names").parentElement.hidden = !pictures.some(([, places]) => places.length);
  $("frames-text").textContent = frame
    ? `Seed ${agent.seed} at step ${whole(frame.step)}${frame.step === step ? "" : ", the nearest on this page"}.`
    : `This page has no maps of seed ${agent.seed}${thinned ? ": it is thinned, as listed below" : ""}.`;
}

function showCheckpoint() {
  const index = nearest(shown.view.steps, wanted);
  const step = shown.view.steps[index];
  $("step").value = index;
  $("step").ariaValueText = $("step-text").textContent = `Step ${whole(step)}`;
  const [left, right] = shown.axis.layout.range;
  const part = (shown.axis.place(step) - left) / (right - left);
  for (const cursor of document.querySelectorAll(".cursor")) {
    const x = `calc(${MARGIN.l}px + ${part} * (100% - ${MARGIN.l + MARGIN.r}px))`;
    Object.assign(cursor.style, { left: x, top: `${MARGIN.t}px`, bottom: `${MARGIN.b}px` });
  }
  if (shown.group.metrics.length) showScore(step);
  showShares(index);
  showFrames(step);
}

function goTo(index) {
  wanted = index === shown.view.steps.length - 1 ? Infinity : shown.view.steps[index]; // the end stays the end
  showCheckpoint();
  if (timer === null || performance.now() - rememberedAt > REMEMBER_EVERY) remember();
}

function stopTimer() {
  clearInterval(timer);
  timer = null;
  $("play").textContent = "Play";
}

function pause() {
  if (timer === null) return;
  stopTimer();
  remember();
}

function play() {
  if (wanted === Infinity) goTo(0);
  $("play").textContent = "Pause";
  const advance = () => (wanted === Infinity ? pause() : goTo(Math.min($("step").valueAsNumber + 1, $("step").max)));
  timer = setInterval(advance, Math.min(500, 10000 / shown.view.steps.length));
}

function drag(event) {
  if (event.type === "pointerdown") pressed = event;
  if (event.buttons !== 1 || pressed === null) return;
  // A finger may be scrolling the page, so it counts only once it has clearly moved sideways.
  const [across, down] = [Math.abs(event.clientX - pressed.clientX), Math.abs(event.clientY - pressed.clientY)];
  if (event.pointerType === "touch" && (across < 10 || across < 2 * down)) return;
  const box = event.currentTarget.getBoundingClientRect();
  const part = (event.clientX - box.left - MARGIN.l) / (box.width - MARGIN.l - MARGIN.r);
  const [left, right] = shown.axis.layout.range;
  pause();
  event.currentTarget.setPointerCapture(event.pointerId);
  goTo(nearest(shown.view.steps.map(shown.axis.place), left + part * (right - left)));
}

for (const select of SELECTORS) {
  select.onchange = () => {
    select.dataset.chosen = select.value;
    choose();
    remember();
  };
}
for (const button of document.querySelectorAll(".zoom")) button.onclick = () => (button.ariaPressed = button.ariaPressed !== "true");
for (const link of LINKS) {
  link.onclick = (event) => {
    event.preventDefault();
    follow(link);
  };
}
for (const chart of document.querySelectorAll(".chart")) chart.onpointerdown = chart.onpointermove = drag;
$("step").oninput = () => {
  pause();
  goTo($("step").valueAsNumber);
};
$("play").onclick = () => (timer === null ? play() : pause());
for (const box of SWITCHES) {
  box.onchange = () => {
    showSwitches();
    remember();
  };
}
window.onpopstate = restore;
$("explorer").hidden = false;
restore();
const chart = $("share-plot").parentElement;
new ResizeObserver(() => $("share-plot").layout?.width !== chart.clientWidth && drawCharts()).observe(chart);
