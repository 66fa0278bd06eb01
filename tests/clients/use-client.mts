// Compiled beside the generated types, and run as: URL KEY FILE.
import { readFileSync } from "node:fs";
import createClient from "openapi-fetch";
import type { paths } from "./generated.js";

const [baseUrl, key, file] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

const dataset = await client.POST("/v1/datasets", {
  body: readFileSync(file, "utf8"),
  bodySerializer: (body) => body,
  headers: { "Content-Type": "application/octet-stream" },
});

function submit(label: string) {
  const spec = { label, score: "risk", sensitive: ["sex"], subject: "patient" };
  return client.POST("/v1/audits", { body: { dataset_id: dataset.data!.id, spec } });
}

let audit = (await submit("ill")).data!;
while (audit.status === "queued" || audit.status === "running") {
  const params = { path: { id: audit.id }, query: { wait: 1 } };
  audit = (await client.GET("/v1/audits/{id}", { params })).data!;
}
const verdict: "fair" | "unfair" | "inconclusive" | "undefined" = audit.report!.verdict;
const problem: string = (await submit("missing")).error!.detail;
console.log(JSON.stringify({ verdict, tp: audit.report!.overall.counts?.tp, problem }));
