/** The editor's keys, and copying and pasting nodes. */

import { useEffect } from "react";
import { parseJson } from "../api/json";
import type { NodeDefinition } from "../api/types";
import { useView } from "../canvas/CanvasTools";
import { INPUTS, nodesOf, toFile } from "../graph/doc";
import { withCopies } from "../graph/edits";
import type { Values } from "../graph/values";
import { isRecord } from "../graph/values";
import { remove } from "./actions";
import { save } from "./files";
import { searchBlocks } from "./Palette";
import { ask, edit, redo, select, undo, useEditor } from "./store";

export const SHORTCUTS = {
  "/": "Search the blocks; ↑ ↓ and Enter add one",
  Tab: "Go from node to node; Enter selects, the arrow keys move",
  F2: "Go to the settings of the selected node, and back",
  Delete: "Remove the selected nodes and wires",
  "Shift+drag": "Select several nodes",
  "Ctrl+A": "Select all nodes",
  "Ctrl+C": "Copy; Ctrl+X cuts and Ctrl+V pastes, in another graph too",
  "Ctrl+Z": "Undo; Ctrl+Shift+Z redoes",
  "Ctrl+S": "Save",
  "Ctrl+Enter": "Run",
  L: "Lay the graph out",
  F: "Fit the graph into view",
};

function isTyping(event: Event): boolean {
  return (
    event.target instanceof Element && !!event.target.closest("input, textarea, select, dialog")
  );
}

function copy(event: ClipboardEvent): void {
  const { doc, selected, drawing } = useEditor.getState();
  const all = Object.entries(nodesOf(toFile({ ...doc, arranged: true })));
  const chosen = all.filter(([name]) => selected.includes(name));
  if (isTyping(event) || drawing || !chosen.length || getSelection()?.toString()) return;
  event.preventDefault();
  const graph = { version: 1, nodes: Object.fromEntries(chosen) };
  event.clipboardData?.setData("text/plain", JSON.stringify(graph, null, 2));
  if (event.type === "cut") remove(selected);
}

function pastedNodes(text: string): Record<string, NodeDefinition> | undefined {
  try {
    const { nodes } = parseJson<Values>(text);
    const isNode = (node: unknown) => isRecord(node) && typeof node.block === "string";
    return isRecord(nodes) && Object.values(nodes).every(isNode) ? (nodes as never) : undefined;
  } catch {
    return undefined;
  }
}

function paste(event: ClipboardEvent): void {
  const nodes = pastedNodes(event.clipboardData?.getData("text/plain") ?? "");
  if (isTyping(event) || !nodes) return;
  const [doc, names] = withCopies(useEditor.getState().doc, nodes);
  edit(() => doc);
  select(...names);
}

/** A list or a name takes what was typed only as the focus leaves it. */
function afterTyping(action: () => unknown): () => unknown {
  return () => {
    const field = document.activeElement as HTMLElement | null;
    field?.blur();
    field?.focus();
    return action();
  };
}

function switchPane(): void {
  const id = CSS.escape(useEditor.getState().selected[0] ?? INPUTS);
  const other = document.activeElement?.closest(".inspector")
    ? `.react-flow__node[data-id="${id}"]`
    : ".inspector :is(input, textarea, button):enabled";
  document.querySelector<HTMLElement>(other)?.focus();
}

export function useShortcuts(): void {
  const { fit, layOut } = useView();
  useEffect(() => {
    const anywhere: Record<string, () => unknown> = {
      "Ctrl+s": afterTyping(save),
      "Ctrl+enter": afterTyping(() => ask({ kind: "run" })),
      f2: switchPane,
    };
    const onCanvas: Record<string, () => unknown> = {
      "Ctrl+z": undo,
      "Ctrl+Z": redo,
      "Ctrl+y": redo,
      "Ctrl+a": () => select(...Object.keys(nodesOf(useEditor.getState().doc.graph))),
      "/": searchBlocks,
      "?": () => ask({ kind: "keys" }),
      l: layOut,
      f: fit,
    };
    function press(event: KeyboardEvent) {
      if (event.altKey || document.querySelector("dialog[open]")) return;
      const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
      const name = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + key;
      const action = anywhere[name] ?? (isTyping(event) ? undefined : onCanvas[name]);
      if (action) event.preventDefault();
      action?.();
    }
    const listening = new AbortController();
    const { signal } = listening;
    document.addEventListener("keydown", press, { signal });
    document.addEventListener("copy", copy, { signal });
    document.addEventListener("cut", copy, { signal });
    document.addEventListener("paste", paste, { signal });
    return () => listening.abort();
  }, [fit, layOut]);
}
