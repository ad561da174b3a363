import type { ValueSchema } from "../api/types";
import { useReply } from "../api/useReply";
import { editGraph, useEditor } from "../editor/store";
import { Field } from "../forms/Fields";
import { withKey } from "../graph/values";
import { StatusIcon } from "../runs/Status";
import { useRun } from "../runs/store";
import { ago, dollars, titled } from "../ui/words";
import { Problems } from "./Problems";

const SETTINGS = {
  name: { type: "string", description: "Its runs are listed under this, or else the file's name." },
  description: { type: "string" },
  budget: { type: "number", description: "US dollars. No run of this graph may cost more." },
} satisfies Record<string, ValueSchema>;

export function GraphForm() {
  const graph = useEditor((state) => state.doc.graph);
  const editable = useEditor((state) => !state.drawing);
  const stem = useEditor((state) => state.path.replace(/^.*\/|\.\w+$/g, ""));
  return (
    <>
      <div className="heading">
        <h2>Graph</h2>
      </div>
      <Problems />
      <fieldset className="fields" disabled={!editable}>
        {Object.entries(SETTINGS)
          .filter(([key]) => editable || key !== "budget")
          .map(([key, schema]) => (
            <Field
              key={key}
              pin={key}
              label={titled(key)}
              schema={schema}
              value={graph[key as keyof typeof SETTINGS]}
              onChange={(value) => editGraph((before) => withKey(before, key, value), key)}
            />
          ))}
      </fieldset>
      <PastRuns name={graph.name || stem} />
    </>
  );
}

function PastRuns({ name }: { name: string }) {
  const shown = useRun((state) => state.run?.run_id);
  const status = useRun((state) => state.run?.state.status);
  const { reply: runs } = useReply(
    "GET /runs",
    { query: { name, limit: 10 } },
    { version: `${shown} ${status}` },
  );
  if (!runs?.length) return null;
  return (
    <div className="section past-runs">
      <h3>Its runs</h3>
      {runs.map((run) => (
        <button
          key={run.run_id}
          type="button"
          className="quiet"
          aria-pressed={run.run_id === shown}
          onClick={() => useEditor.setState({ runId: run.run_id })}
        >
          <span
            className="status"
            data-status={run.status}
            role="img"
            aria-label={titled(run.status)}
          >
            <StatusIcon status={run.status} />
          </span>
          {ago(new Date(run.started))}
          {run.trial && <span className="badge">Trial</span>}
          <span className="grow" />
          {run.sandbox && <span className="badge sandbox">Sandbox</span>}
          <b>{dollars(run.usd)}</b>
        </button>
      ))}
    </div>
  );
}
