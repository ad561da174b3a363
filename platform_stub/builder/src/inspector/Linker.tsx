import { Link2, Unlink } from "lucide-react";
import { useState } from "react";
import type { ValueSchema } from "../api/types";
import { connect, remove } from "../editor/actions";
import { inputsSchema, schemaOf, useEditor } from "../editor/store";
import { INPUTS, NEW, nodesOf, OUTPUTS, wireFrom } from "../graph/doc";
import { fieldsOf, kindOf } from "../graph/schema";
import { Dialog } from "../ui/Dialog";
import { IconButton } from "../ui/IconButton";

interface Props {
  sink: string;
  pin: string;
  source?: string;
}

/** Makes or removes a wire without a mouse, and for pins that have no handle. */
export function Linker({ sink, pin, source }: Props) {
  const [open, setOpen] = useState(false);
  if (source) {
    return (
      <IconButton
        icon={Unlink}
        label={`Unlink ${pin}`}
        onClick={() => remove([], [{ sink, sink_pin: pin }])}
      />
    );
  }
  return (
    <>
      <IconButton icon={Link2} label={`Link ${pin}`} onClick={() => setOpen(true)} />
      {open && <SourceDialog sink={sink} pin={pin} onClose={() => setOpen(false)} />}
    </>
  );
}

function paths(schema: ValueSchema | undefined, prefix: string): [string, string][] {
  return Object.entries(fieldsOf(schema)).flatMap(([name, field]) => [
    [`${prefix}.${name}`, kindOf(field) + (field.each ? ", in rows" : "")],
    ...paths(field, `${prefix}.${name}`),
  ]);
}

export function SourceDialog({ sink, pin, onClose }: Props & { onClose: () => void }) {
  const [typed, setTyped] = useState("");
  const [sources] = useState(() => {
    const state = useEditor.getState();
    const others = Object.keys(nodesOf(state.doc.graph)).filter((name) => name !== sink);
    return [
      ...paths(inputsSchema(state.doc.graph.inputs), INPUTS),
      ...others.flatMap((name) => paths(schemaOf(state, name, "output_schema"), name)),
    ];
  });
  const matches = sources.filter(([path]) => path.toLowerCase().includes(typed.toLowerCase()));

  async function link(source: string) {
    onClose();
    await connect(wireFrom(source, sink, pin));
  }

  const asNewInput = { "Ask for it at each run": () => link(`${INPUTS}.${NEW}`) };
  return (
    <Dialog
      title={sink === OUTPUTS ? "Add an output" : `Link ${sink}.${pin}`}
      action="Link"
      disabled={!typed}
      others={sink === OUTPUTS ? {} : asNewInput}
      onSubmit={() => link((matches.length === 1 && matches[0]?.[0]) || typed.trim())}
      onClose={onClose}
    >
      <input
        aria-label="Source"
        placeholder="node.output.field"
        spellCheck={false}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <div className="sources">
        {matches.slice(0, 200).map(([path, kind]) => (
          <button key={path} type="button" className="quiet" onClick={() => link(path)}>
            <code>{path}</code> <small>{kind}</small>
          </button>
        ))}
      </div>
    </Dialog>
  );
}
