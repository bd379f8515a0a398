// The conformance suite sends no token, so this proxy adds one and changes nothing else. It prints its port.

import { createServer, request } from "node:http";

const [host, port] = process.argv[2].split(":");
const proxy = createServer((asked, answer) => {
  const headers = [...asked.rawHeaders, "Authorization", `Bearer ${process.env.TOKEN}`];
  const passed = request({ host, port, path: asked.url, method: asked.method, headers }, (given) =>
    given.pipe(answer.writeHead(given.statusCode, given.rawHeaders)),
  );
  asked.pipe(passed.on("error", () => answer.destroy()));
});
proxy.listen(0, "127.0.0.1", () => console.log(proxy.address().port));
