import { useReactFlow } from "@xyflow/react";
import { select, useEditor } from "../editor/store";
import { INPUTS, OUTPUTS } from "../graph/doc";
import { Note } from "../ui/Note";

const MAX_LISTED = 20;

/** What the checker found, each with a way to its place. `about` keeps to one part of the graph. */
export function Problems({ about }: { about?: string }) {
  const problems = useEditor((state) => state.outline.problems);
  const { fitView } = useReactFlow();
  function show(id: string) {
    select(id);
    void fitView({ nodes: [{ id }], maxZoom: 1, duration: 200 });
  }
  const listed = problems
    .filter(({ path = [] }) => !about || path[0] === about)
    .slice(0, MAX_LISTED);
  return listed.map(({ message, path: [part = "", name] = [] }) => {
    const id = { nodes: String(name), inputs: INPUTS, outputs: OUTPUTS }[part];
    return (
      <Note key={message} tone="bad" text={message}>
        {id && !about && (
          <button type="button" className="quiet" onClick={() => show(id)}>
            Show
          </button>
        )}
      </Note>
    );
  });
}
