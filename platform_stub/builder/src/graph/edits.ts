/** Every change to a graph's structure, as a function from one graph to the next. */

import type { DrawnWire, GraphDefinition, NodeDefinition, ValueSchema } from "../api/types";
import { type Doc, INPUTS, NEW, nodesOf, OUTPUTS, wiresOf } from "./doc";
import type { Point } from "./values";
import { freeName, mapValues, unlessEmpty, withKey, withoutPath, withRenamed } from "./values";

export function withNode(
  graph: GraphDefinition,
  name: string,
  node: NodeDefinition | undefined,
): GraphDefinition {
  return { ...graph, nodes: withKey(graph.nodes, name, node) };
}

export function withSetting(
  graph: GraphDefinition,
  name: string,
  key: keyof NodeDefinition,
  value: unknown,
) {
  return withNode(graph, name, withKey(nodesOf(graph)[name], key, value));
}

export function nodeName(graph: GraphDefinition, wanted: string): string {
  return freeName(wanted, [INPUTS, ...Object.keys(nodesOf(graph))]);
}

export function placed(doc: Doc, places: Record<string, Point>): Doc {
  const arranged = doc.arranged || Object.keys(places).some((id) => id in nodesOf(doc.graph));
  const rounded = mapValues(places, ([x, y]): Point => [Math.round(x), Math.round(y)]);
  return { ...doc, places: { ...doc.places, ...rounded }, arranged };
}

function linksInto(graph: GraphDefinition, sink: string): Record<string, string> {
  return (sink === OUTPUTS ? graph.outputs : nodesOf(graph)[sink]?.link) ?? {};
}

function withLinks(
  graph: GraphDefinition,
  sink: string,
  links: Record<string, string>,
): GraphDefinition {
  if (sink === OUTPUTS) return withKey(graph, "outputs", unlessEmpty(links));
  return withSetting(graph, sink, "link", unlessEmpty(links));
}

function lastWord(pin: string): string {
  return pin.split(".").findLast((part) => part !== NEW && !/^-?\d+$/.test(part)) ?? "value";
}

/** A wire takes the place of the pin's constant. `taken` is the type for an input that it makes. */
export function withWire(
  graph: GraphDefinition,
  wire: DrawnWire,
  taken: ValueSchema,
): GraphDefinition {
  let { source_pin, sink_pin } = wire;
  const links = linksInto(graph, wire.sink);
  const set = nodesOf(graph)[wire.sink]?.set;
  let next = graph;
  if (wire.source === INPUTS && source_pin === NEW) {
    source_pin = freeName(lastWord(sink_pin), Object.keys(graph.inputs ?? {}));
    next = { ...next, inputs: withKey(graph.inputs, source_pin, taken) };
  }
  if (sink_pin.endsWith(NEW)) {
    const holder = sink_pin.slice(0, -1);
    const constants = Object.keys(set?.[holder.slice(0, -1)] ?? {}).map((name) => holder + name);
    sink_pin = freeName(holder + lastWord(source_pin), [...Object.keys(links), ...constants]);
  } else if (set) {
    const rest = withoutPath(withKey(set, sink_pin, undefined), sink_pin.split("."));
    next = withSetting(next, wire.sink, "set", unlessEmpty(rest));
  }
  return withLinks(next, wire.sink, { ...links, [sink_pin]: `${wire.source}.${source_pin}` });
}

export function withoutWires(
  graph: GraphDefinition,
  wires: Pick<DrawnWire, "sink" | "sink_pin">[],
): GraphDefinition {
  return wires.reduce(
    (next, { sink, sink_pin }) =>
      withLinks(next, sink, withKey(linksInto(next, sink), sink_pin, undefined)),
    graph,
  );
}

export function withoutNodes(graph: GraphDefinition, names: string[]): GraphDefinition {
  const loose = wiresOf(graph).filter((wire) => names.includes(wire.source));
  return names.reduce((next, name) => withNode(next, name, undefined), withoutWires(graph, loose));
}

/** The wires that start at `from`, or at a field of it. */
export function readersOf(graph: GraphDefinition, from: string): DrawnWire[] {
  return wiresOf(graph).filter((w) => `${w.source}.${w.source_pin}.`.startsWith(`${from}.`));
}

/** Point the readers of `from`, such as `find` or `inputs.topic`, to `to`. */
export function redirected(graph: GraphDefinition, from: string, to: string): GraphDefinition {
  return readersOf(graph, from).reduce((next, { source, source_pin, sink, sink_pin }) => {
    const link = to + `${source}.${source_pin}`.slice(from.length);
    return withLinks(next, sink, { ...linksInto(next, sink), [sink_pin]: link });
  }, graph);
}

export function withNodeRenamed(doc: Doc, from: string, to: string): Doc {
  const graph = redirected(doc.graph, from, to);
  const places = withRenamed(withKey(doc.places, to, undefined), from, to);
  return { ...doc, graph: { ...graph, nodes: withRenamed(graph.nodes, from, to) }, places };
}

/** Rename a pin that the user named: a field of a record, or an output. */
export function withLinkRenamed(
  graph: GraphDefinition,
  sink: string,
  from: string,
  to: string,
): GraphDefinition {
  return withLinks(graph, sink, withRenamed(linksInto(graph, sink), from, to));
}

/** Add copies of nodes. Links among them and to inputs that this graph has are kept. */
export function withCopies(doc: Doc, copies: Record<string, NodeDefinition>): [Doc, string[]] {
  const names: Record<string, string> = {};
  const places: Record<string, Point> = {};
  let { graph } = doc;
  for (const [old, node] of Object.entries(copies)) {
    names[old] = nodeName(graph, old.replace(/[./]/g, "_"));
    graph = withNode(graph, names[old], withKey(node, "position", undefined));
  }
  const taken = Object.values(doc.places).map(String);
  const moved = (node: NodeDefinition, by: number) => (node.position ?? [0, 0]).map((n) => n + by);
  let offset = 0;
  while (Object.values(copies).some((node) => taken.includes(String(moved(node, offset))))) {
    offset += 48;
  }
  for (const [old, node] of Object.entries(copies)) {
    const name = names[old] ?? old;
    const links = Object.entries(node.link ?? {}).flatMap(([pin, link]) => {
      const [source = "", ...rest] = link.split(".");
      if (names[source]) return [[pin, [names[source], ...rest].join(".")]];
      return source === INPUTS && (rest[0] ?? "") in (graph.inputs ?? {}) ? [[pin, link]] : [];
    });
    graph = withLinks(graph, name, Object.fromEntries(links));
    places[name] = moved(node, offset) as Point;
  }
  return [placed({ ...doc, graph }, places), Object.values(names)];
}
