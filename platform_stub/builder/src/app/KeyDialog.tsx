import { useState } from "react";
import { api } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/Toasts";
import { loadSession, useSession } from "./session";

/** Stores a key on the server, which never sends one back. */
export function KeyDialog({ provider, onClose }: { provider?: string; onClose: () => void }) {
  const providers = useSession((state) => state.providers).filter((p) => p.name !== "http");
  const [chosen, setChosen] = useState(() => provider ?? mostUsedProvider());
  const [key, setKey] = useState("");
  const [name, setName] = useState("");

  async function store() {
    await api("PUT /keys/{provider}", {
      provider: chosen,
      body: { key, name: name.trim() || null },
    });
    await loadSession();
    toast("The key is stored.");
    onClose();
  }

  return (
    <Dialog title="Add a key" action="Store key" disabled={!key} onSubmit={store} onClose={onClose}>
      <label className="field">
        Provider
        <select value={chosen} onChange={(event) => setChosen(event.target.value)}>
          {providers.map((p) => (
            <option key={p.name} value={p.name}>
              {p.title + (p.has_key ? " (has a key)" : "")}
            </option>
          ))}
        </select>
      </label>
      <label className="field">
        Key
        <input
          type="password"
          autoComplete="off"
          value={key}
          onChange={(event) => setKey(event.target.value)}
        />
        <small>It stays on this computer, and is never written into a graph.</small>
      </label>
      <label className="field">
        Name
        <input
          value={name}
          placeholder="default"
          pattern="[A-Za-z_][\w\-]{0,23}"
          onChange={(event) => setName(event.target.value)}
        />
        <small>Only for a second key, such as “work”. A node picks it by this name.</small>
      </label>
    </Dialog>
  );
}

function mostUsedProvider(): string {
  const names = Object.values(useSession.getState().blocks).flatMap((block) => block.providers);
  return [...Map.groupBy(names, String).values()].sort((a, b) => b.length - a.length)[0]?.[0] ?? "";
}
