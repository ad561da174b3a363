import { ChevronRight, Search } from "lucide-react";
import { type KeyboardEvent, useId, useMemo, useState } from "react";
import type { BlockDescription } from "../api/types";
import { useSession } from "../app/session";
import { nodesOf } from "../graph/doc";
import { toggle } from "../graph/values";
import { BlockIcon, CATEGORIES } from "../ui/BlockIcon";
import { Empty } from "../ui/Empty";
import { titled } from "../ui/words";

export const DRAGGED_BLOCK = "application/x-exa-block";
const MAX_UNFOLDED = 8;

interface Props {
  blocks: BlockDescription[];
  onPick: (name: string) => void;
  /** For each block, the pin that a loose wire would take. */
  pins?: Record<string, string>;
}

/** Blocks by category, or the best matches for a search. */
export function BlockList({ blocks, onPick, pins }: Props) {
  const [query, setQuery] = useState("");
  const [cursor, setCursor] = useState(0);
  const [toggled, setToggled] = useState<string[]>([]);
  const id = useId();
  const sorted = useSorted(blocks);
  const groups = query.trim()
    ? new Map([["", matching(sorted, query)]])
    : Map.groupBy(sorted, (block) => block.category);
  const isOpen = (category: string, members: BlockDescription[]) =>
    (!category || category in CATEGORIES || members.length <= MAX_UNFOLDED) !==
    toggled.includes(category);
  const visible = [...groups].flatMap(([category, members]) =>
    isOpen(category, members) ? members : [],
  );
  const current = visible[cursor];

  function pick(name: string) {
    onPick(name);
    setQuery("");
    setCursor(0);
  }

  function press(event: KeyboardEvent<HTMLInputElement>) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      const next = (cursor + step + visible.length) % visible.length || 0;
      setCursor(next);
      document.getElementById(id + visible[next]?.name)?.scrollIntoView({ block: "nearest" });
    }
    if (event.key === "Enter" && current) pick(current.name);
    if (event.key === "Enter" || event.key === "Escape") event.currentTarget.blur();
  }

  return (
    <div className="block-list">
      <label className="search">
        <Search />
        <input
          role="combobox"
          aria-label="Search blocks"
          aria-expanded
          aria-controls={id}
          aria-activedescendant={current && id + current.name}
          placeholder={pins ? "Blocks that fit this wire" : "Search blocks"}
          value={query}
          onKeyDown={press}
          onChange={(event) => {
            setQuery(event.target.value);
            setCursor(0);
          }}
        />
        {!pins && <kbd>/</kbd>}
      </label>
      <div className="groups" id={id} role="listbox" aria-label="Blocks" tabIndex={-1}>
        {[...groups].map(([category, members]) => (
          <section key={category}>
            {category && (
              <button
                type="button"
                className="group"
                aria-expanded={isOpen(category, members)}
                onClick={() => setToggled(toggle(toggled, category))}
              >
                <ChevronRight /> {titled(category.toLowerCase())} <small>{members.length}</small>
              </button>
            )}
            {isOpen(category, members) &&
              members.map((block) => (
                <Entry
                  key={block.name}
                  id={id + block.name}
                  block={block}
                  pin={pins?.[block.name]}
                  current={block === current}
                  onPick={pick}
                />
              ))}
          </section>
        ))}
        {query && !visible.length && <Empty title="No block matches">Try another word.</Empty>}
      </div>
    </div>
  );
}

interface EntryProps {
  id: string;
  block: BlockDescription;
  pin?: string;
  current: boolean;
  onPick: (name: string) => void;
}

function Entry({ id, block, pin, current, onPick }: EntryProps) {
  return (
    <div
      id={id}
      className="entry"
      role="option"
      tabIndex={-1}
      aria-label={titled(block.name)}
      aria-selected={current}
      title={`${block.name}\n${block.description}`}
      draggable={!pin}
      onDragStart={(event) => event.dataTransfer.setData(DRAGGED_BLOCK, block.name)}
      onClick={() => onPick(block.name)}
      onKeyDown={(event) => event.key === "Enter" && onPick(block.name)}
    >
      <BlockIcon block={block} />
      <span>
        <strong>{titled(block.name)}</strong>
        <small>{block.description.split("\n")[0]?.replaceAll("`", "")}</small>
      </span>
      {pin && <code>{pin}</code>}
    </div>
  );
}

/** By category, and within one by how much the templates use a block and its family. */
function useSorted(blocks: BlockDescription[]): BlockDescription[] {
  const templates = useSession((state) => state.templates);
  return useMemo(() => {
    const used = templates.flatMap(({ graph }) =>
      Object.values(nodesOf(graph)).map((n) => n.block),
    );
    const uses = (prefix: string) =>
      used.filter((name) => `${name}.`.startsWith(`${prefix}.`)).length;
    const family = (block: BlockDescription) => uses(block.name.split(".")[0] ?? "");
    const order = [
      ...new Set([...Object.keys(CATEGORIES), ...blocks.map((b) => b.category).sort()]),
    ];
    return blocks.toSorted(
      (a, b) =>
        order.indexOf(a.category) - order.indexOf(b.category) ||
        family(b) - family(a) ||
        uses(b.name) - uses(a.name),
    );
  }, [blocks, templates]);
}

/** Those with every word, and first those that have them in the name. */
function matching(blocks: BlockDescription[], query: string): BlockDescription[] {
  const words = query.toLowerCase().trim().split(/\s+/);
  const has = (text: string) => words.every((word) => text.toLowerCase().includes(word));
  const found = blocks.filter((block) =>
    has(`${block.name} ${block.category} ${block.description}`),
  );
  return found.toSorted((a, b) => Number(has(b.name)) - Number(has(a.name)));
}
