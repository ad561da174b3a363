import { Trash2, Workflow } from "lucide-react";
import { useState } from "react";
import { useReply } from "../api/useReply";
import { links } from "../app/route";
import { forget, pathsWithDrafts } from "../editor/drafts";
import { Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { IconButton } from "../ui/IconButton";
import { ago } from "../ui/words";

/** The folder's graphs, with those first that have unsaved edits in this browser. */
export function GraphList() {
  const { reply: files } = useReply("GET /graphs", {});
  const [discarding, setDiscarding] = useState<string>();
  if (!files) return null;
  const drafts = pathsWithDrafts();
  const modified = new Map(files.map((file) => [file.path, new Date(file.modified * 1000)]));
  const paths = [...new Set([...drafts, ...modified.keys()])];
  if (!paths.length)
    return <Empty title="No graphs in this folder yet">Start a new one, or take a template.</Empty>;

  async function discard() {
    if (discarding) forget(discarding);
    setDiscarding(undefined);
  }

  return (
    <div className="list">
      {paths.map((path) => {
        const time = modified.get(path);
        return (
          <div key={path}>
            <a href={links.edit(path)}>
              <Workflow /> <strong>{path}</strong>
              <span className="grow" />
              {drafts.includes(path) ? (
                <span className="badge">Unsaved</span>
              ) : (
                <small>{time && ago(time)}</small>
              )}
            </a>
            {drafts.includes(path) && (
              <IconButton
                icon={Trash2}
                label={`Discard the edits to ${path}`}
                onClick={() => setDiscarding(path)}
              />
            )}
          </div>
        );
      })}
      {discarding && (
        <Dialog
          title="Discard the unsaved edits?"
          action="Discard"
          onSubmit={discard}
          onClose={() => setDiscarding(undefined)}
        >
          <p>
            What you have not saved of <code>{discarding}</code> will be lost. No file is deleted.
          </p>
        </Dialog>
      )}
    </div>
  );
}
