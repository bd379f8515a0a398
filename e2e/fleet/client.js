// The official TypeScript client, as a relay: each line in is a tool call, each line out its result.

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(`${process.env.PACKAGES}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
const client = new Client({ name: "typescript", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { requestInit }));
console.log(JSON.stringify((await client.listTools()).tools.map(({ name }) => name)));
for await (const line of createInterface(process.stdin)) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
await client.close();
