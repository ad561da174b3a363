import { useEffect, useState } from "react";
import {
  type ApiReply,
  type ApiRequest,
  api,
  bodyOf,
  type Refusal,
  type Route,
  urlOf,
} from "./client";

interface Options {
  /** The request is sent again when this changes. */
  version?: unknown;
  delay?: number;
}

/** The latest reply, which stays while the next is awaited. A `body` must keep its identity. */
export function useReply<R extends Route>(route: R, request: ApiRequest<R>, options: Options = {}) {
  const { version, delay = 0 } = options;
  const [url, body] = [urlOf(route, request), bodyOf(request)];
  const [last, setLast] = useState<{ reply?: ApiReply<R>; error?: Refusal; to?: unknown[] }>({});
  useEffect(() => {
    let wanted = true;
    const to = [url, body, version];
    const timer = setTimeout(() => {
      api(route, request).then(
        (reply) => wanted && setLast({ reply, to }),
        (error) => wanted && setLast({ error, to }),
      );
    }, delay);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [url, body, version, delay]);
  const waiting = [url, body, version].some((part, index) => part !== last.to?.[index]);
  return { reply: last.reply, error: last.error, waiting };
}
