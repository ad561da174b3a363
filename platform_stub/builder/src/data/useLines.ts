/** The lines of a table, fetched a page at a time as they come into view. */

import { useEffect, useMemo, useReducer, useRef } from "react";
import { type ApiRequest, api } from "../api/client";
import type { ValueLine, ValuePage } from "../api/types";

const PAGE = 100;

export type LinesRequest = ApiRequest<"GET /runs/{run_id}/lines">;

export interface Source {
  /** Undefined until the first page is there. */
  first?: ValuePage;
  error?: Error;
  at: (index: number) => ValueLine | undefined;
  /** Fetch these lines, unless they are there. */
  want: (start: number, end: number) => void;
}

/**
 * When `version` changes, pages are fetched anew, and the old ones are shown until then.
 * The pages belong to the first `request`, so another needs a component with another key.
 */
export function useLines(request: LinesRequest, version: string): Source {
  const [drawn, redraw] = useReducer((count: number) => count + 1, 0);
  const held = useRef({
    request,
    pages: new Map<number, ValuePage & { version: string }>(),
    busy: new Set<number>(),
    last: undefined as ValuePage | undefined,
    error: undefined as Error | undefined,
  }).current;

  const source = useMemo((): Source => {
    const { pages, busy } = held;
    const { run_id, query } = held.request;
    async function load(page: number) {
      busy.add(page);
      try {
        const lines = await api("GET /runs/{run_id}/lines", {
          run_id,
          query: { ...query, skip: page * PAGE, limit: PAGE },
        });
        pages.set(page, { ...lines, version });
        held.last = lines;
      } catch (error) {
        held.error = error as Error;
      }
      busy.delete(page);
      redraw();
    }
    const first = pages.get(0);
    return {
      first: first && { ...first, total: held.last?.total ?? first.total },
      error: held.error,
      at: (index) => pages.get(Math.floor(index / PAGE))?.lines[index % PAGE],
      want(start, end) {
        for (let page = Math.floor(start / PAGE); page * PAGE <= end && busy.size < 2; page++) {
          if (!held.error && !busy.has(page) && pages.get(page)?.version !== version)
            void load(page);
        }
      },
    };
  }, [version, drawn, held]);

  useEffect(() => {
    if (!source.first?.total) source.want(0, 0);
  }, [source]);
  return source;
}
