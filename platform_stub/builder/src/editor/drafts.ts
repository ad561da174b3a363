/** What the browser keeps of each graph across a reload. None of it reaches the file. */

import { parseJson } from "../api/json";
import type { PinnedNodes } from "../api/types";
import { useSession } from "../app/session";
import type { Doc } from "../graph/doc";
import type { Point } from "../graph/values";

const VERSION = 1;

export interface Kept {
  /** Unsaved edits, with the file that they started from. */
  draft?: { doc: Doc; revision: string | null; saved: string };
  ends?: Record<string, Point>;
  pins?: PinnedNodes;
  runId?: string;
}

function keyOf(path: string): string {
  return `graph:${VERSION}:${useSession.getState().folder}:${path}`;
}

function read(storage: Storage, path: string): Kept {
  return parseJson(storage.getItem(keyOf(path)) ?? "{}");
}

/** A tab's own draft comes first, whatever another tab has done to the same graph. */
export function kept(path: string): Kept {
  return { ...read(localStorage, path), ...read(sessionStorage, path) };
}

export function keep(path: string, changes: Kept): void {
  const { draft } = changes;
  if ("draft" in changes) sessionStorage.setItem(keyOf(path), JSON.stringify({ draft }));
  localStorage.setItem(keyOf(path), JSON.stringify({ ...read(localStorage, path), ...changes }));
}

export function forget(path: string): void {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(keyOf(path));
}

export function pathsWithDrafts(): string[] {
  const all = new Set([localStorage, sessionStorage].flatMap(Object.keys));
  const keys = [...all].filter((key) => key.startsWith(keyOf("")));
  return keys.map((key) => key.slice(keyOf("").length)).filter((path) => kept(path).draft);
}
