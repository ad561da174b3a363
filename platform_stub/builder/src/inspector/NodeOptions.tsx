import { ChevronRight } from "lucide-react";
import { useState } from "react";
import type { NodeDefinition, ValueSchema } from "../api/types";
import { useSession } from "../app/session";
import { editGraph } from "../editor/store";
import { Field } from "../forms/Fields";
import { withSetting } from "../graph/edits";
import { titled } from "../ui/words";

const OPTIONS = {
  description: { type: "string", description: "Shown on the node." },
  optional: { type: "boolean", default: false, description: "Its failures become notices." },
  timeout: { type: "number", description: "Seconds for one row." },
} satisfies Partial<Record<keyof NodeDefinition, ValueSchema>>;

/** The settings that every node has, whatever its block. */
export function NodeOptions({
  id,
  node,
  providers,
}: {
  id: string;
  node: NodeDefinition;
  providers: string[];
}) {
  const [open, setOpen] = useState(false);
  const keyed = useSession((state) => state.providers).filter(
    (provider) => providers.includes(provider.name) && provider.needs_key,
  );
  const credential: ValueSchema = {
    enum: keyed.flatMap((provider) => provider.credentials),
    default: keyed.some((provider) => provider.has_key) ? "the usual key" : "no key yet",
    description: "Which stored key to use. The key button at the top adds one.",
  };
  const field = (key: keyof NodeDefinition, schema: ValueSchema) => (
    <Field
      key={key}
      pin={key}
      label={titled(key)}
      schema={schema}
      value={node[key]}
      onChange={(value) => editGraph((graph) => withSetting(graph, id, key, value), `${id} ${key}`)}
    />
  );
  return (
    <div className="fields section">
      {keyed.length > 0 && field("credential", credential)}
      <button type="button" className="group" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight /> Node options
      </button>
      {open &&
        Object.entries(OPTIONS).map(([key, schema]) => field(key as keyof NodeDefinition, schema))}
    </div>
  );
}
