import { type ExtensionContext, type FileSystemWatcher, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

async function start(files: FileSystemWatcher): Promise<void> {
  const command = workspace.getConfiguration("flowjit").get("path", "flowjit");
  client = new LanguageClient(
    "flowjit",
    { command, args: ["lsp"] },
    { documentSelector: [{ language: "flowjit" }], synchronize: { fileEvents: files } },
  );
  try {
    await client.start();
  } catch {
    window.showErrorMessage(
      "flowjit did not start. Install it, or set flowjit.path to the command.",
    );
  }
}

export async function activate(context: ExtensionContext): Promise<void> {
  // For imported files that are not open.
  const files = workspace.createFileSystemWatcher("**/*.flow");
  context.subscriptions.push(
    files,
    workspace.onDidChangeConfiguration(async (change) => {
      if (!change.affectsConfiguration("flowjit.path")) return;
      await deactivate();
      await start(files);
    }),
  );
  await start(files);
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.stop();
}
