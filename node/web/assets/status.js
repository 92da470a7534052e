// Polls status.json and redraws the page. Whatever the server sends reaches the
// document only as a text node or a title, never as markup.

const INTERVAL = 1000; // ms between polls
const TIMEOUT = 10000; // ms to wait for one
const WINDOW = 60000; // ms shown by a plot
const PLOT = { width: 170, height: 34 };

const byId = (id) => document.getElementById(id);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
const count = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${count(bytes / 1024 ** power)} ${units[power]}`;
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.replaceChildren(...children);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const show = (id, attributes, ...children) => fill(byId(id), attributes, children);
const number = (n, format = count) => html("td", { class: n ? "number" : "number quiet" }, format(n));

function drawSummary({ name, version, healthy, failures_tolerated: tolerated, nodes, shards, problems, in_flight, delayed }) {
  const serving = shards.length > 0 && shards.every((shard) => shard.leader);
  const [tone, health] = healthy ? ["good", "Healthy"] : serving ? ["warn", "Degraded"] : ["bad", "Unavailable"];
  document.title = `quolist: ${health.toLowerCase()}`;
  byId("verdict").className = `card ${tone}`;
  show("source", {}, `${version} · seen from ${name}`);
  show("health", {}, health);
  show("tolerated", {}, `Tolerates ${tolerated || "no"} node failure${tolerated === 1 ? "" : "s"}`);
  show("problems", {}, ...problems.map((problem) => html("li", {}, problem)));
  const totals = {
    "Nodes up": `${sum(nodes, "up")} of ${nodes.length}`,
    Keys: count(sum(shards, "keys")),
    Data: size(sum(shards, "bytes")),
    Waiters: count(sum(shards, "waiters")),
    "In flight": count(in_flight),
    Delayed: count(delayed),
  };
  show("totals", {}, ...Object.entries(totals).map(([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value))));
}

function nodeHeading(node) {
  const share = node.max_memory ? Math.min(node.used_memory / node.max_memory, 1) : 0;
  const memory = size(node.used_memory) + (node.max_memory ? ` of ${size(node.max_memory)}` : "");
  const notes = [node.zone, node.state !== "active" && node.state, node.up ? memory : "down"].filter(Boolean);
  return html("th", { scope: "col", title: `${node.client_addr} ${node.version}` },
    html("strong", {}, node.name),
    html("small", { class: node.up ? "" : "bad" }, notes.join(" · ")),
    svg("svg", { class: `gauge ${share < 0.85 ? "good" : "bad"}` }, svg("rect", { width: `${100 * share}%`, height: "100%" })));
}

function replicaCell(shard, node) {
  const replica = shard.replicas.find((r) => r.node === node.name);
  if (!replica) return html("td", {});
  const cell = (tone, ...texts) => html("td", {}, html("div", { class: `replica ${tone}` }, ...texts.map((text) => html("span", {}, text))));
  if (!replica.up) return cell("bad", "down");
  if (!shard.leader) return cell("warn", "no leader");
  if (shard.leader === node.name) return cell("leader", "leader", `term ${shard.term}`);
  return cell(replica.caught_up ? "quiet" : "warn", replica.voter ? "follower" : "learner", `lag ${count(replica.lag)}`);
}

function drawGrid({ nodes, shards }) {
  const row = (shard) => html("tr", {},
    html("th", { scope: "row", title: shard.slots }, shard.id ? `Shard ${shard.id}` : "Control", html("small", {}, shard.moving ? "moving" : "")),
    ...nodes.map((node) => replicaCell(shard, node)),
    number(shard.keys), number(shard.waiters), number(shard.bytes, size));
  show("grid", {},
    html("thead", {}, html("tr", {}, html("td", {}), ...nodes.map(nodeHeading),
      ...["Keys", "Waiters", "Memory"].map((label) => html("th", { class: "number" }, label)))),
    html("tbody", {}, ...shards.map(row)));
}

// plot draws fields of the samples on one scale that starts at 0. lines maps each field to its class.
function plot(samples, lines) {
  const now = samples.at(-1).time;
  const peak = Math.max(...samples.flatMap((sample) => Object.keys(lines).map((field) => sample[field])));
  const x = (sample) => PLOT.width * (1 - (now - sample.time) / WINDOW);
  const line = ([field, tone]) => {
    const points = samples.map((sample) => `${x(sample)},${PLOT.height * (1 - sample[field] / (peak || 1))}`).join(" ");
    return svg("g", { class: tone },
      svg("polygon", { points: `${x(samples[0])},${PLOT.height} ${points} ${PLOT.width},${PLOT.height}` }),
      svg("polyline", { points }));
  };
  return html("td", {}, svg("svg", { class: "plot", role: "img" }, svg("title", {}, `peak ${count(peak)}`), ...Object.entries(lines).map(line)));
}

// Recent samples of each listed queue. One that leaves the list is forgotten.
let samplesByQueue = new Map();

function drawQueues({ queues, missing_shards: missing }) {
  const time = performance.now();
  const earlier = samplesByQueue;
  samplesByQueue = new Map();
  const rows = queues.map((queue) => {
    const id = `${queue.db} ${queue.key}`;
    const samples = [...(earlier.get(id) ?? []).filter((sample) => time - sample.time <= WINDOW), { ...queue, time }];
    samplesByQueue.set(id, samples);
    return html("tr", {},
      html("td", {}, html("span", { class: "key", title: queue.key }, queue.key), html("small", {}, `db ${queue.db} · shard ${queue.shard}`)),
      number(queue.length),
      plot(samples, { length: "depth" }),
      html("td", { class: "number" }, html("span", { class: "in" }, count(queue.push_rate)), " / ", html("span", { class: "out" }, count(queue.pop_rate))),
      plot(samples, { push_rate: "in", pop_rate: "out" }),
      number(queue.waiters), number(queue.in_flight), number(queue.delayed), number(queue.bytes, size));
  });
  show("queues", {}, ...(rows.length ? rows : [html("tr", {}, html("td", { class: "quiet", colspan: 9 }, "No queues."))]));
  show("missing", {}, missing.length ? `without shard ${missing.join(", ")}, where no leader answers` : "");
}

async function poll() {
  const main = document.querySelector("main");
  try {
    // fetch refuses an address that holds a password, as the page's own may.
    const address = new URL("status.json", location.origin + location.pathname);
    const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const status = await response.json();
    drawSummary(status);
    drawGrid(status);
    drawQueues(status);
    show("connection", { class: "good" }, "live");
    main.className = "";
  } catch (error) {
    show("connection", { class: "bad" }, `not updating: ${error.message}`);
    main.className = "stale";
  }
  setTimeout(poll, INTERVAL);
}

poll();
