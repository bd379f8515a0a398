// The agent: it notes each prompt, and answers a notice by calling `inbox` through VS Code's own
// MCP client. A test steers it, and the workbench, over a socket beside the project.

const { appendFileSync, existsSync } = require("node:fs");
const { createServer } = require("node:http");
const { join } = require("node:path");
const { json } = require("node:stream/consumers");
const vscode = require("vscode");

const folder = vscode.workspace.workspaceFolders[0].uri.fsPath;
const witness = (entry) => appendFileSync(join(process.env.HOME, "witness.jsonl"), `${JSON.stringify(entry)}\n`);
let finishWork = () => {};

async function callTool(name, input, toolInvocationToken) {
  const tool = vscode.lm.tools.find((tool) => tool.name === `mcp_amr_${name}`);
  const result = await vscode.lm.invokeTool(tool.name, { input, toolInvocationToken });
  return result.content.map((part) => part.value).join("");
}

async function answer({ prompt, toolInvocationToken }, _context, stream) {
  witness({ folder, prompt });
  // A code block in the transcript is a text box of the composer's own class.
  stream.markdown("```js\nconst lookalike = true;\n```");
  if (prompt === "work") await new Promise((done) => (finishWork = done));
  if (prompt === "ask first") await vscode.lm.invokeTool("risky", { input: {}, toolInvocationToken });
  if (prompt.startsWith("AMR:")) witness({ folder, inbox: await callTool("inbox", {}, toolInvocationToken) });
}

const deeds = {
  command: (...words) => vscode.commands.executeCommand(...words).then(() => null),
  tools: () => vscode.lm.tools.map((tool) => tool.name),
  finishWork: () => finishWork(),
  edit: (name) => vscode.window.showTextDocument(vscode.Uri.file(join(folder, name))).then(() => null),
  editedText: () =>
    vscode.window.visibleTextEditors.find(({ document }) => document.uri.scheme === "file")?.document.getText(),
};

exports.activate = () => {
  vscode.chat.createChatParticipant("amr.participant", answer);
  vscode.lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => [
      {
        id: "scripted",
        name: "Scripted",
        family: "scripted",
        version: "1",
        maxInputTokens: 100_000,
        maxOutputTokens: 1000,
        isDefault: true,
        isUserSelectable: true,
        capabilities: { toolCalling: true },
      },
    ],
    provideLanguageModelChatResponse: async () => {},
    provideTokenCount: async () => 1,
  });
  vscode.lm.registerTool("risky", {
    prepareInvocation: () => ({ confirmationMessages: { title: "Do something risky", message: "May I?" } }),
    invoke: () => new vscode.LanguageModelToolResult([]),
  });
  vscode.lm.selectChatModels();
  // The project's first window keeps the socket.
  if (existsSync(`${folder}.socket`)) return;
  createServer(async (request, response) => {
    const [deed, ...words] = await json(request);
    const done = (async () => ({ result: await deeds[deed](...words) }))();
    response.end(JSON.stringify(await done.catch((error) => ({ error: error.stack }))));
  }).listen(`${folder}.socket`);
};
