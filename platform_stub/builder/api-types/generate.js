/** Writes `src/api/types.ts` from the OpenAPI document of the server in this checkout. */

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { generateApi } from "swagger-typescript-api";

const PRINT_DOCUMENT = `
import json
from block_runtime.server.app import create_api
print(json.dumps(create_api().openapi()))
`;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const python = process.env.BUILDER_PYTHON ?? here("../../../.venv/bin/python");

await generateApi({
  spec: JSON.parse(execFileSync(python, ["-c", PRINT_DOCUMENT], { encoding: "utf8" })),
  output: here("../src/api"),
  fileName: "types.ts",
  generateClient: false,
  generateRouteTypes: true,
  templates: here("."),
  codeGenConstructs: () => ({ Keyword: { Any: "unknown" } }),
  silent: true,
});
