import { RotateCw } from "lucide-react";
import { useState } from "react";
import type { RunDetail } from "../api/types";
import { useSession } from "../app/session";
import { Fields } from "../forms/Fields";
import type { Values } from "../graph/values";
import { Dialog } from "../ui/Dialog";
import { Note } from "../ui/Note";
import { count, dollars } from "../ui/words";
import { Status } from "./Status";
import { resume } from "./store";

interface Props {
  run: RunDetail;
  /** Whether the graph on the screen is no longer the one that ran. */
  edited?: boolean;
}

/** A run's status and bill, and the way to go on with it. */
export function RunSummary({ run, edited }: Props) {
  const { status, usd, credits, estimated, unconfirmed, elsewhere } = run.state;
  const [asking, setAsking] = useState(false);
  const surprising = useSession((state) => state.sandbox) && !run.sandbox;
  const needsMore = edited || surprising || status === "over_budget" || run.secrets.length > 0;
  return (
    <>
      <Status status={status} />
      <span className="bill">
        <b>{(estimated ? "about " : "") + dollars(usd)}</b> {count(credits, "credit")} · cap{" "}
        {dollars(run.cap)}
        {Number(unconfirmed) > 0 && (
          <span title="Calls that may have been billed, but whose replies never came">
            {` · ${dollars(unconfirmed)} of the cost is unconfirmed`}
          </span>
        )}
        {Object.entries(elsewhere).map(([what, number]) => ` · ${number} ${what}, billed apart`)}
      </span>
      {run.sandbox && <span className="badge sandbox">Sandbox: not billed</span>}
      {run.until && <span className="badge">Up to {run.until}</span>}
      {run.pinned.length > 0 && <span className="badge">Pinned: {run.pinned.join(", ")}</span>}
      <span className="grow" />
      {status !== "ok" && status !== "running" && (
        <button
          type="button"
          title="What succeeded is not paid for again"
          onClick={() => (needsMore ? setAsking(true) : resume())}
        >
          <RotateCw />{" "}
          {status === "partial" || status === "failed" ? "Retry failed rows" : "Resume"}
        </button>
      )}
      {asking && <ResumeDialog run={run} edited={edited} onClose={() => setAsking(false)} />}
    </>
  );
}

function ResumeDialog({ run, edited, onClose }: Props & { onClose: () => void }) {
  const capped = run.state.status === "over_budget";
  const [budget, setBudget] = useState(capped ? "" : run.cap);
  const [secrets, setSecrets] = useState<Values>({});
  const properties = Object.fromEntries(
    run.secrets.map((name) => [name, { type: "string", secret: true }]),
  );
  return (
    <Dialog
      title="Resume the run"
      action="Resume"
      disabled={!budget.trim()}
      onSubmit={() => resume({ budget, secrets }).then(onClose)}
      onClose={onClose}
    >
      {!run.sandbox && (
        <Note
          tone="warn"
          text="This is a live run. It goes on with real providers, and is billed."
        />
      )}
      {edited && (
        <Note
          tone="warn"
          text="The run goes on with the graph as it was, without your edits. To use them, close this and press Run."
        />
      )}
      <label className="field">
        {capped ? "A higher cap" : "Cap"}, in US dollars
        <input
          inputMode="decimal"
          placeholder={`More than ${capped ? run.cap : run.state.usd}`}
          value={budget}
          onChange={(event) => setBudget(event.target.value)}
        />
        <small>It covers the whole run, which has cost {dollars(run.state.usd)} so far.</small>
      </label>
      <Fields
        schema={{ properties, required: run.secrets }}
        values={secrets}
        onChange={setSecrets}
      />
    </Dialog>
  );
}
