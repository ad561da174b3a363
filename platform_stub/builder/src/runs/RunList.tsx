import { useState } from "react";
import type { ListedRun } from "../api/types";
import { useReply } from "../api/useReply";
import { links } from "../app/route";
import { TopBar } from "../app/TopBar";
import { Empty } from "../ui/Empty";
import { ago, count, dollars } from "../ui/words";
import { Status } from "./Status";

const PAGE = 50;

export function RunList({ runs }: { runs: ListedRun[] }) {
  if (!runs.length)
    return <Empty title="No runs yet">Runs from the command line show up here too.</Empty>;
  return (
    <div className="list">
      {runs.map((run) => (
        <a key={run.run_id} href={links.run(run.run_id)}>
          <Status status={run.status} />
          <strong>{run.name || run.run_id}</strong>
          {run.rows !== null && <small>{count(run.rows, "row")}</small>}
          <span className="grow" />
          <small className="id">{run.run_id}</small>
          {run.trial && <span className="badge">Trial</span>}
          {run.sandbox && <span className="badge sandbox">Sandbox</span>}
          <b>{(run.estimated ? "about " : "") + dollars(run.usd)}</b>
          <small className="when" title={new Date(run.started).toLocaleString()}>
            {ago(new Date(run.started))}
          </small>
        </a>
      ))}
    </div>
  );
}

export function RunHistory() {
  const [skip, setSkip] = useState(0);
  const { reply: runs, error } = useReply("GET /runs", { query: { limit: PAGE + 1, skip } });
  return (
    <div className="screen">
      <TopBar>
        <h1>Runs</h1>
      </TopBar>
      <main className="page">
        {error && <Empty title="Cannot list the runs">{error.message}</Empty>}
        {runs && <RunList runs={runs.slice(0, PAGE)} />}
        <div className="buttons">
          {skip > 0 && (
            <button type="button" onClick={() => setSkip(skip - PAGE)}>
              Newer
            </button>
          )}
          {runs?.[PAGE] && (
            <button type="button" onClick={() => setSkip(skip + PAGE)}>
              Older
            </button>
          )}
        </div>
      </main>
    </div>
  );
}
