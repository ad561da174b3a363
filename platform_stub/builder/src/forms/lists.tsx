/** Controls for lists. */

import { Plus, X } from "lucide-react";
import { useState } from "react";
import type { ValueSchema } from "../api/types";
import type { Values } from "../graph/values";
import { toggle } from "../graph/values";
import { IconButton } from "../ui/IconButton";
import { Fields } from "./Fields";
import type { ControlProps } from "./place";

/** One value stands for a list of one. An empty list is kept only where it is not the default. */
function listOf({ schema, value, onChange }: ControlProps) {
  const usual = [schema.default ?? []].flat();
  const items: unknown[] = value == null ? usual : [value].flat();
  const set = (next: unknown[]) => onChange(next.length || usual.length ? next : undefined);
  return [items, set] as const;
}

export function Tags(props: ControlProps) {
  const [items, set] = listOf(props);
  const [typed, setTyped] = useState("");
  function add(text: string) {
    const lines = text.split("\n").map((line) => line.trim());
    if (text.trim()) set([...new Set([...items, ...lines.filter(Boolean)])]);
    setTyped("");
  }
  return (
    <div className="tags">
      {[...new Set(items)].map((item) => (
        <span key={String(item)} className="tag">
          <span>{String(item)}</span>
          <IconButton icon={X} label={`Remove ${item}`} onClick={() => set(toggle(items, item))} />
        </span>
      ))}
      <input
        id={props.id}
        value={typed}
        placeholder={items.length ? "" : (props.schema.placeholder ?? "Type one and press Enter")}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={() => add(typed)}
        onPaste={(event) => {
          const text = event.clipboardData.getData("text/plain");
          if (!text.includes("\n")) return;
          event.preventDefault();
          add(typed + text);
        }}
        onKeyDown={(event) => {
          if (event.key === "Backspace" && !typed && items.length) set(items.slice(0, -1));
          if (event.key !== "Enter") return;
          event.preventDefault();
          add(typed);
        }}
      />
    </div>
  );
}

export function Choices(props: ControlProps & { options: unknown[] }) {
  const [items, set] = listOf(props);
  return (
    <div className="choices">
      {props.options.map((option) => (
        <button
          key={String(option)}
          type="button"
          aria-pressed={items.includes(option)}
          onClick={() => set(toggle(items, option))}
        >
          {String(option)}
        </button>
      ))}
    </div>
  );
}

export function Items(props: ControlProps & { item: ValueSchema }) {
  const [items, set] = listOf(props);
  const pins = items.map((_, index) => `${props.pin}.${index}`);
  return (
    <>
      {pins.map((pin, index) => (
        <div key={pin} className="nested">
          <Fields
            prefix={`${pin}.`}
            schema={props.item}
            values={Object(items[index]) as Values}
            onChange={(values) => set(items.with(index, values))}
          />
          <button type="button" className="quiet" onClick={() => set(items.toSpliced(index, 1))}>
            <X /> Remove
          </button>
        </div>
      ))}
      <button type="button" className="quiet" onClick={() => set([...items, {}])}>
        <Plus /> Add one
      </button>
    </>
  );
}
