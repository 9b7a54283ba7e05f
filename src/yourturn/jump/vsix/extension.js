// Tells yourturn which terminals this window has, and shows one of them when it is asked to.
//
// Both go through files in yourturn's state folder, named after this extension host's pid:
// `<pid>.json` describes the window, and `<pid>.show` holds the pid of the shell to show.
// The other end is jump/terminals/vscode_extension.py.

const fs = require("node:fs");
const path = require("node:path");
const vscode = require("vscode");

// An older request has been given up, and must not take the keyboard from the person.
const REQUEST_TIMEOUT_MS = 5000;
const RETRY_MS = 1000;

class Companion {
  /** @type {Map<vscode.Terminal, number>} */
  #shells = new Map();
  /** @type {fs.FSWatcher | undefined} */
  #watcher;
  /** @type {NodeJS.Timeout | undefined} */
  #retry;
  #published = "";
  #extension;
  #folder;
  #stateFile;
  #requestFile;

  /** @param {vscode.Extension<unknown>} extension */
  constructor(extension) {
    this.#extension = extension;
    // `yourturn setup vscode` adds this, as an editor may lack the variables of the person's shell.
    this.#folder = String(extension.packageJSON.yourturn.folder);
    this.#stateFile = path.join(this.#folder, `${process.pid}.json`);
    this.#requestFile = path.join(this.#folder, `${process.pid}.show`);
  }

  /** @param {vscode.Terminal} terminal */
  async add(terminal) {
    const pid = await terminal.processId;
    if (pid && vscode.window.terminals.includes(terminal)) this.#shells.set(terminal, pid);
    this.publish();
  }

  /** @param {vscode.Terminal} terminal */
  remove(terminal) {
    this.#shells.delete(terminal);
    this.publish();
  }

  publish() {
    clearTimeout(this.#retry);
    const state = this.#describe();
    const text = JSON.stringify(state);
    try {
      // The file is missing at the start, and after the state folder has been deleted.
      if (!(this.#watcher && fs.existsSync(this.#stateFile))) this.#watch();
      else if (text === this.#published) return;
      const draft = `${this.#stateFile}.tmp`;
      fs.writeFileSync(draft, JSON.stringify({ ...state, written_at: Date.now() / 1000 }));
      fs.renameSync(draft, this.#stateFile);
      this.#published = text;
    } catch {
      // The disk may be full, and Windows replaces no file that is being read. What the file
      // says is no longer true, and could hold an alert back.
      this.#published = "";
      fs.rm(this.#stateFile, () => {});
      this.#retry = setTimeout(() => this.publish(), RETRY_MS);
    }
  }

  dispose() {
    clearTimeout(this.#retry);
    this.#watcher?.close();
    fs.rmSync(this.#stateFile, { force: true });
  }

  #describe() {
    const { env, window, workspace } = vscode;
    const active = window.activeTerminal;
    const tab = window.tabGroups.activeTabGroup.activeTab;
    // The shells of a remote window are on another machine, unless this extension is there too.
    const runsHere = this.#extension.extensionKind === vscode.ExtensionKind.UI;
    const remote = env.remoteName && (workspace.workspaceFolders?.[0]?.uri.authority || "unknown");
    return {
      version: this.#extension.packageJSON.version,
      app: env.appName,
      language: env.language,
      in_browser: env.uiKind === vscode.UIKind.Web,
      remote: (runsHere && remote) || "",
      workspace: workspace.name ?? "",
      title_format: String(workspace.getConfiguration("window").get("title")),
      focused: window.state.focused,
      shells: [...this.#shells.values()],
      active: (active && this.#shells.get(active)) ?? null,
      active_is_tab: tab?.input instanceof vscode.TabInputTerminal && tab.label === active?.name,
    };
  }

  #watch() {
    this.#watcher?.close();
    this.#watcher = undefined;
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    removeLeftovers(this.#folder);
    this.#watcher = fs.watch(this.#folder, () => this.#answer());
    this.#watcher.on("error", () => {
      this.#watcher = undefined;
    });
  }

  #answer() {
    let shell;
    try {
      const age = Date.now() - fs.statSync(this.#requestFile).mtimeMs;
      if (age < REQUEST_TIMEOUT_MS) shell = Number(fs.readFileSync(this.#requestFile, "utf8"));
      fs.unlinkSync(this.#requestFile);
    } catch {
      return; // Another file has changed.
    }
    for (const [terminal, pid] of this.#shells) {
      if (pid !== shell) continue;
      terminal.show();
      // Only recent releases have this command. For the others, yourturn raises the window.
      vscode.commands.executeCommand("workbench.action.focusWindow").then(undefined, () => {});
    }
  }
}

/**
 * Removes the files of windows that have crashed.
 * @param {string} folder
 */
function removeLeftovers(folder) {
  for (const name of fs.readdirSync(folder)) {
    const pid = Number.parseInt(name, 10);
    if (pid > 0 && !isRunning(pid)) fs.rm(path.join(folder, name), () => {});
  }
}

/** @param {number} pid */
function isRunning(pid) {
  try {
    return process.kill(pid, 0); // Signal 0 is not sent.
  } catch {
    return false;
  }
}

/** @param {vscode.ExtensionContext} context */
exports.activate = ({ extension, subscriptions }) => {
  const { window, workspace } = vscode;
  const companion = new Companion(extension);
  const changes = [
    window.onDidChangeActiveTerminal,
    window.onDidChangeWindowState,
    window.tabGroups.onDidChangeTabs,
    window.tabGroups.onDidChangeTabGroups,
    workspace.onDidChangeConfiguration,
    workspace.onDidChangeWorkspaceFolders,
  ];
  subscriptions.push(
    window.onDidOpenTerminal((terminal) => companion.add(terminal)),
    window.onDidCloseTerminal((terminal) => companion.remove(terminal)),
    ...changes.map((onChange) => onChange(() => companion.publish())),
    companion,
  );
  for (const terminal of window.terminals) companion.add(terminal);
  companion.publish();
};
