/** Chooses the control for a schema. Whatever has no control of its own is typed as JSON. */

import type { ValueSchema } from "../api/types";
import { branches, hasFreeNames, isSwitch } from "../graph/schema";
import { Choices, Items, Tags } from "./lists";
import type { ControlProps } from "./place";
import { Group, NamedValues } from "./records";
import { Choice, DateInput, JsonInput, NumberInput, Switch, TextInput } from "./scalars";

export function Control(props: ControlProps) {
  const { schema, value, pin } = props;
  const kinds = branches(schema);
  const list = kinds.find((kind) => kind.type === "array");
  const only = kinds.length === 1 ? kinds[0] : undefined;
  const choices = (options: ValueSchema[]) => options.every((kind) => kind.enum || "const" in kind);
  if (isSwitch(schema)) {
    const records = kinds.filter((kind) => kind.properties).length;
    if (records < 2) return records ? <Group {...props} /> : <Switch {...props} />;
  }
  if (kinds.length && choices(kinds)) return <Choice {...props} />;
  if (list?.items?.enum) return <Choices {...props} options={list.items.enum} />;
  if (list?.items?.type === "string") return <Tags {...props} />;
  if (list?.items?.properties) return <Items {...props} item={list.items} />;
  if (!pin.includes(".") && hasFreeNames(pin, schema)) return <NamedValues {...props} />;
  if (only?.type === "integer" || only?.type === "number") return <NumberInput {...props} />;
  if (only?.type === "string" && typeof (value ?? "") === "string") {
    return only.format?.startsWith("date") ? <DateInput {...props} /> : <TextInput {...props} />;
  }
  return <JsonInput {...props} />;
}
